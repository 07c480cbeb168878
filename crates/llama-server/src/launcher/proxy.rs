//! Passes each HTTP request on to llama-server with its constraint marked, and the answer back as it
//! comes.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use http_body_util::{BodyExt, Either, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, client, server, upgrade};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::{TcpListener, UnixStream};

use crate::request;

/// llama-server's own limit.
const MOST_BODY_BYTES: usize = 100 << 20;
/// The last parts of the paths that generate text. `--api-prefix` changes the first.
const GENERATING: [&str; 4] = ["/completion", "/completions", "/responses", "/infill"];

type Body = Either<Incoming, Full<Bytes>>;

/// A request that does not reach llama-server.
struct Refusal(StatusCode, String);

impl Refusal {
    /// As llama-server writes its errors.
    fn into_response(self, origin: Option<HeaderValue>) -> Response<Body> {
        let Refusal(status, message) = self;
        let kind =
            if status.is_client_error() { "invalid_request_error" } else { "unavailable_error" };
        let error = json!({"error": {"code": status.as_u16(), "message": message, "type": kind}});
        let mut response = Response::new(Either::Right(error.to_string().into()));
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        // A page may read the message, which tells only of what the page has sent.
        headers.extend(origin.map(|origin| (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
        response
    }
}

pub async fn serve(listener: TcpListener, socket: PathBuf) {
    let socket = Arc::<Path>::from(socket);
    loop {
        // A connection that fails this early concerns only its client.
        let Ok((stream, _)) = listener.accept().await else { continue };
        // Each streamed token is a small packet, which must not wait for the next.
        _ = stream.set_nodelay(true);
        let socket = socket.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let (socket, origin) = (socket.clone(), request.headers().get(header::ORIGIN).cloned());
            async move {
                let answer = answer(request, &socket).await;
                Ok::<_, Infallible>(answer.unwrap_or_else(|it| it.into_response(origin)))
            }
        });
        let connection =
            server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        tokio::spawn(connection.with_upgrades());
    }
}

async fn answer(mut request: Request<Incoming>, socket: &Path) -> Result<Response<Body>, Refusal> {
    let client_side = upgrade::on(&mut request);
    let mut response = send(marked(request).await?, socket).await.map_err(|error| {
        Refusal(StatusCode::SERVICE_UNAVAILABLE, format!("llama-server does not answer: {error}"))
    })?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let server_side = upgrade::on(&mut response);
        tokio::spawn(async move {
            let (mut one, mut other) =
                (TokioIo::new(client_side.await?), TokioIo::new(server_side.await?));
            anyhow::Ok(tokio::io::copy_bidirectional(&mut one, &mut other).await?)
        });
    }
    Ok(response.map(Either::Left))
}

async fn marked(request: Request<Incoming>) -> Result<Request<Body>, Refusal> {
    let generates = GENERATING.iter().any(|end| request.uri().path().ends_with(end));
    if request.method() != Method::POST || !generates {
        return Ok(request.map(Either::Left));
    }
    let (mut head, body) = request.into_parts();
    let body = Limited::new(body, MOST_BODY_BYTES).collect().await.map_err(|error| {
        let is_long = error.is::<LengthLimitError>();
        let status = if is_long { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
        Refusal(status, format!("cannot read the request: {error}"))
    })?;
    let body = body.to_bytes();
    let marked = tokio::task::spawn_blocking(move || request::mark(&body)).await;
    let marked = marked.map_err(anyhow::Error::from).and_then(|marked| marked);
    let marked = marked.map_err(|error| Refusal(StatusCode::BAD_REQUEST, format!("{error:#}")))?;
    for name in [header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::EXPECT] {
        head.headers.remove(name);
    }
    Ok(Request::from_parts(head, Either::Right(marked.into())))
}

/// Each request has a connection of its own. It closes when the client goes, which is how
/// llama-server learns to stop generating.
async fn send(request: Request<Body>, socket: &Path) -> anyhow::Result<Response<Incoming>> {
    let stream = TokioIo::new(UnixStream::connect(socket).await?);
    let (mut sender, connection) = client::conn::http1::handshake(stream).await?;
    tokio::spawn(connection.with_upgrades());
    Ok(sender.send_request(request).await?)
}
