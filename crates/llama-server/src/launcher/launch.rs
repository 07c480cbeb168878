//! Starts llama-server and the proxy, and ends them together.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tokio::net::{TcpListener, lookup_host};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use crate::arguments::Arguments;
use crate::proxy;

const LIBRARY: &str = "libmaskwright_llama_server.so";
/// How many requests' constraints are read at once. The other cores are the model's.
const READING_THREADS: usize = 2;
/// Ctrl-C reaches llama-server too, and a second signal would abort it. So it gets this long to end.
const OWN_SIGNAL: Duration = Duration::from_millis(500);

pub fn run() -> Result<ExitCode> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().max_blocking_threads(READING_THREADS).build()?.block_on(serve())
}

async fn serve() -> Result<ExitCode> {
    let Arguments { host, port, keys, for_server } = Arguments::read()?;
    let program = env::var_os("MASKWRIGHT_LLAMA_SERVER").unwrap_or("llama-server".into());
    check_links_libllama(&program).await?;

    let cannot_listen = || format!("cannot listen on {host}, port {port}");
    let addresses = Vec::from_iter(lookup_host((&*host, port)).await.with_context(cannot_listen)?);
    addresses.iter().try_for_each(|address| keys.check_for(address.ip()))?;
    let listener = TcpListener::bind(&addresses[..]).await.with_context(cannot_listen)?;

    // Only this user can enter the folder.
    let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;
    let socket = folder.path().join("llama.sock");
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut command = Command::new(&program);
    command.args(for_server).arg("--host").arg(&socket).env_remove("LLAMA_ARG_HOST");
    let mut server = command.env("LD_PRELOAD", preloads()?).kill_on_drop(true).spawn()?;
    eprintln!("maskwright: listening on http://{}", listener.local_addr()?);
    tokio::spawn(proxy::serve(listener, socket));

    loop {
        tokio::select! {
            status = server.wait() => {
                return Ok(status?.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)));
            }
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        _ = tokio::time::timeout(OWN_SIGNAL, server.wait()).await;
        if let Some(id) = server.id().and_then(|id| Pid::from_raw(id as i32)) {
            kill_process(id, Signal::TERM)?;
        }
    }
}

/// Our library, and then any that the user preloads.
fn preloads() -> Result<OsString> {
    let library = env::current_exe()?.with_file_name(LIBRARY);
    ensure!(library.exists(), "{} is missing: keep it beside this program", library.display());
    // The loader would skip such a path with a warning, and the model would write the marks.
    ensure!(
        !library.to_string_lossy().contains([' ', ':']),
        "{} cannot be preloaded, since its path has a space or a colon",
        library.display()
    );
    let mut list = library.into_os_string();
    list.extend(env::var_os("LD_PRELOAD").into_iter().flat_map(|others| [":".into(), others]));
    Ok(list)
}

/// A preloaded function replaces only one of a shared library.
async fn check_links_libllama(program: &OsStr) -> Result<()> {
    let name = program.display();
    // With this variable, the loader lists a program's libraries and does not run it.
    let listed =
        Command::new(program).arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1").output().await;
    let listed = listed.with_context(|| {
        format!(
            "cannot run {name}: install llama.cpp, or set MASKWRIGHT_LLAMA_SERVER to its server"
        )
    })?;
    ensure!(
        String::from_utf8_lossy(&listed.stdout).contains("libllama.so"),
        "{name} is a script or a static build: set MASKWRIGHT_LLAMA_SERVER to a llama-server that \
         links libllama.so"
    );
    Ok(())
}
