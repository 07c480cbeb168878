//! Downloads from the Hugging Face hub, into the cache that its Python client also uses.
//!
//! The hub's own crate takes longer to build than the rest of the command line.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{env, fs};

use tempfile::NamedTempFile;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Method, Request, Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::error::{Context, Error, Result};

/// Is told the bytes that a download has got, and the bytes that it needs.
pub(crate) type Report = dyn Fn(u64, u64) + Send + Sync;

/// One model on the hub. All its files come from one commit.
pub(crate) struct Repository {
    agent: Agent,
    endpoint: String,
    name: String,
    token: Option<String>,
    cache: PathBuf,
    commit: OnceLock<String>,
}

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

impl Repository {
    /// Reads the settings from the environment, under the names that the Python client gives them.
    pub(crate) fn new(name: &str) -> Result<Self> {
        let path = |name| setting(name).map(PathBuf::from);
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(caches?.join("huggingface")));
        let home = home.ok_or_else(|| Error::new("there is no home folder, so set HF_HOME"))?;
        let cache = path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE"));
        let stored = || fs::read_to_string(path("HF_TOKEN_PATH").unwrap_or(home.join("token")));
        let token = setting("HF_TOKEN").or_else(|| Some(stored().ok()?.trim().to_owned()));
        let is_anonymous = setting("HF_HUB_DISABLE_IMPLICIT_TOKEN").is_some();
        Ok(Self::at(
            &setting("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()),
            name,
            token.filter(|token| !token.is_empty() && !is_anonymous),
            &cache.unwrap_or(home.join("hub")),
        ))
    }

    fn at(endpoint: &str, name: &str, token: Option<String>, cache: &Path) -> Self {
        #[allow(deprecated, reason = "a download of public files needs no post-quantum secrecy")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(30)))
            .redirect_auth_headers(RedirectAuthHeaders::SameHost);
        Repository {
            agent: config.build().into(),
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            name: name.to_owned(),
            token,
            cache: cache.join(format!("models--{}", name.replace('/', "--"))),
            commit: OnceLock::new(),
        }
    }

    /// The path of `file` in the cache, or `None` if the model has no such file.
    pub(crate) fn fetch(&self, file: &str, report: Option<&Report>) -> Result<Option<PathBuf>> {
        let Some(commit) = self.commit(file)? else { return Ok(None) };
        let [path, absent] =
            ["snapshots", ".no_exist"].map(|kind| self.cache.join(kind).join(commit).join(file));
        if path.is_file() || absent.is_file() {
            return Ok(path.is_file().then_some(path));
        }
        let response = self.send(Method::GET, &self.url(commit, file)).map_err(Error::new)?;
        let Some(response) = found(response)? else {
            return store(&absent, io::empty()).map(|()| None);
        };
        let total = response.body().content_length().unwrap_or(0);
        let source = response.into_body().into_reader();
        store(&path, Reported { source, done: 0, total, report }).map(|()| Some(path))
    }

    /// The commit of `main`, which the hub names when it is asked about a file that it has. Where
    /// the hub is out of reach, it is the commit that was last used.
    fn commit(&self, file: &str) -> Result<Option<&str>> {
        if let Some(commit) = self.commit.get() {
            return Ok(Some(commit));
        }
        let last_used = self.cache.join("refs/main");
        let commit = match self.head(file) {
            Ok(response) => {
                let Some(response) = found(response)? else { return Ok(None) };
                header(&response, "x-repo-commit").unwrap_or_default().to_owned()
            }
            Err(cause) => fs::read_to_string(&last_used).map_err(|_| Error::new(cause))?,
        };
        // The commit becomes a folder's name.
        if commit.is_empty() || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Error::new(format!("the hub named the commit {commit:?}")));
        }
        if !fs::read_to_string(&last_used).is_ok_and(|stored| stored == commit) {
            store(&last_used, commit.as_bytes())?;
        }
        Ok(Some(self.commit.get_or_init(|| commit)))
    }

    /// Follows the redirect of a model that was renamed, but not the one to a file's storage,
    /// which would not name the commit.
    fn head(&self, file: &str) -> Result<Response<Body>, ureq::Error> {
        let response = self.send(Method::HEAD, &self.url("main", file))?;
        match (header(&response, "x-repo-commit"), header(&response, "location")) {
            (None, Some(path)) if path.starts_with('/') => {
                self.send(Method::HEAD, &format!("{}{path}", self.endpoint))
            }
            _ => Ok(response),
        }
    }

    fn url(&self, revision: &str, file: &str) -> String {
        let file = percent_encoding::utf8_percent_encode(file, ESCAPED);
        format!("{}/{}/resolve/{revision}/{file}", self.endpoint, self.name)
    }

    fn send(&self, method: Method, url: &str) -> Result<Response<Body>, ureq::Error> {
        let redirects = if method == Method::HEAD { 0 } else { 10 };
        let mut request = Request::builder().method(method).uri(url);
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = self.agent.configure_request(request.body(())?);
        self.agent.run(request.max_redirects(redirects).build())
    }
}

const ESCAPED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn found(response: Response<Body>) -> Result<Option<Response<Body>>> {
    match response.status() {
        StatusCode::NOT_FOUND => Ok(None),
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
            Err(Error::new(format!("{status}: there is no such model, or it needs HF_TOKEN")))
        }
        status if status.is_success() || status.is_redirection() => Ok(Some(response)),
        status => Err(Error::new(status)),
    }
}

/// Writes the file whole or not at all, since other programs read the same cache.
fn store(path: &Path, mut content: impl Read) -> Result<()> {
    let mut write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        io::copy(&mut content, &mut file)?;
        file.flush()?;
        file.persist(path)?;
        Ok(())
    };
    write().about(path.display())
}

struct Reported<'a, R> {
    source: R,
    done: u64,
    total: u64,
    report: Option<&'a Report>,
}

impl<R: Read> Read for Reported<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.done += count as u64;
        if let Some(report) = self.report {
            report(self.done, self.total.max(self.done));
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;
    use std::thread::{self, JoinHandle};

    use super::*;

    /// A hub that gives these answers in turn, and then closes. It returns what it was asked.
    fn hub(answers: &'static [(&str, &str)]) -> (String, JoinHandle<Vec<String>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let answer = move |(head, body): &(&str, &str)| {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            write!(stream, "HTTP/1.1 {head}\r\nconnection: close\r\n\r\n{body}").unwrap();
            request
        };
        (endpoint, thread::spawn(move || answers.iter().map(answer).collect()))
    }

    #[test]
    fn files_come_from_one_commit_and_are_there_without_the_hub() {
        let cache = tempfile::tempdir().unwrap();
        let (endpoint, server) = hub(&[
            ("307 Moved\r\nlocation: /new/name/resolve/main/a%20b", ""),
            ("302 Found\r\nx-repo-commit: c0ffee\r\nlocation: /storage", ""),
            ("302 Found\r\nlocation: /storage\r\ncontent-length: 0", ""),
            ("200 OK\r\ncontent-length: 2", "hi"),
            ("404 Not Found\r\ncontent-length: 0", ""),
        ]);
        let open = || Repository::at(&endpoint, "old/name", Some("secret".into()), cache.path());
        let stored = cache.path().join("models--old--name/snapshots/c0ffee/a b");
        let check = |model: Repository| {
            assert_eq!(model.fetch("a b", None).unwrap().as_ref(), Some(&stored));
            assert_eq!(model.fetch("absent", None).unwrap(), None);
        };
        check(open());
        assert_eq!(fs::read_to_string(&stored).unwrap(), "hi");
        let requests = server.join().unwrap();
        assert!(requests[1].starts_with("HEAD /new/name/"));
        assert!(requests[2].starts_with("GET /old/name/resolve/c0ffee/a%20b "));
        assert!(requests[2].contains("Bearer secret"));
        check(open());
        assert!(open().fetch("other", None).is_err());
    }

    #[test]
    fn a_bad_answer_is_an_error_and_leaves_no_file() {
        const COMMIT: (&str, &str) = ("200 OK\r\nx-repo-commit: c0ffee", "");
        let answers: [(&[_], _); 3] = [
            (&[("401 Unauthorized", "")], "HF_TOKEN"),
            (&[("200 OK\r\nx-repo-commit: ../up", "")], "../up"),
            (&[COMMIT, ("200 OK\r\ncontent-length: 9", "cut")], "weights"),
        ];
        for (answers, words) in answers {
            let cache = tempfile::tempdir().unwrap();
            let model = Repository::at(&hub(answers).0, "a/b", None, cache.path());
            let message = model.fetch("weights", None).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
            assert!(!cache.path().join("models--a--b/snapshots/c0ffee/weights").exists());
        }
    }
}
