//! Takes the address out of llama-server's arguments, and leaves it the rest.

use std::env;
use std::ffi::OsString;

use anyhow::{Context, Result, bail};

use crate::keys::Keys;

pub struct Arguments {
    pub host: String,
    pub port: u16,
    pub keys: Keys,
    pub for_server: Vec<OsString>,
}

impl Arguments {
    /// As in llama-server, a flag overrules its variable, and may be spelled with underscores.
    pub fn read() -> Result<Self> {
        let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
        let mut host = variable("LLAMA_ARG_HOST").unwrap_or("127.0.0.1".into());
        let mut port = variable("LLAMA_ARG_PORT").unwrap_or("8080".into());
        let mut keys = Keys { lists: Vec::from_iter(variable("LLAMA_API_KEY")), ..Keys::default() };
        let mut has_tls = variable("LLAMA_ARG_SSL_KEY_FILE").is_some();

        let (mut given, mut for_server) = (env::args_os().skip(1), Vec::new());
        while let Some(argument) = given.next() {
            let flag = argument.to_string_lossy().replace('_', "-");
            let mut value = || {
                let value = given.next().and_then(|value| value.into_string().ok());
                value.with_context(|| format!("{flag} needs a value"))
            };
            match flag.as_str() {
                "--host" => host = value()?,
                "--port" => port = value()?,
                "--api-key" | "--api-key-file" => {
                    let value = value()?;
                    match flag.as_str() {
                        "--api-key" => keys.lists.push(value.clone()),
                        _ => keys.files.push(value.clone().into()),
                    }
                    for_server.extend([argument, value.into()]);
                }
                "--ssl-key-file" | "--ssl-cert-file" => has_tls = true,
                "--reuse-port" => bail!("--reuse-port is not supported"),
                _ => for_server.push(argument),
            }
        }
        if has_tls {
            bail!("TLS is not supported: put a proxy that ends it in front of this program");
        }
        let port = port.parse().with_context(|| format!("the port `{port}` is not a port"))?;
        Ok(Arguments { host, port, keys, for_server })
    }
}
