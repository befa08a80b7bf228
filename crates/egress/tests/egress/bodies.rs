use std::io;

use axum::Router;
use axum::body::Body;
use axum::routing;
use futures_util::StreamExt;
use futures_util::stream::repeat;
use oacp_egress::{Egress, Error, Method, Policy, Request, Response};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::server::{Server, get, loopback};

/// 1,000 times the letter a.
const GZIPPED: &[u8] =
    b"\x1f\x8b\x08\0\0\0\0\0\x02\x03\x4b\x4c\x1c\x05\xa3\x60\x14\x0c\x77\0\0\x03\xda\x38\x9a\xe8\x03\0\0";

async fn fetch(path: &str) -> Response {
    let headers = [("content-encoding", "gzip"), ("content-type", "Application/JSON ; charset=utf-8")];
    let routes = Router::new()
        .route("/sized", routing::get(async || "12345"))
        .route("/endless", routing::get(async || Body::from_stream(repeat("more").map(io::Result::Ok))))
        .route("/gzip", routing::get(async move || (headers, GZIPPED)));
    let request = Request::new(Method::GET, Server::with(routes).await.url(path));
    Egress::default().send(&request, &Policy::relaxed()).await.unwrap()
}

#[tokio::test]
async fn the_cap_holds_with_or_without_a_length() {
    assert_eq!(fetch("/sized").await.bytes(5).await.unwrap(), "12345");
    assert_eq!(fetch("/sized").await.bytes(4).await, Err(Error::TooLarge(4)));
    assert_eq!(fetch("/endless").await.bytes(999).await, Err(Error::TooLarge(999)));
}

#[tokio::test]
async fn gzip_is_read_and_capped_after_decompression() {
    assert_eq!(fetch("/gzip").await.bytes(1000).await.unwrap(), "a".repeat(1000));
    assert_eq!(fetch("/gzip").await.bytes(999).await, Err(Error::TooLarge(999)));
    assert_eq!(fetch("/gzip").await.media_type(), "application/json");
}

#[tokio::test]
async fn chunks_are_handed_on_before_the_body_ends() {
    assert!(Box::pin(fetch("/endless").await.chunks()).next().await.unwrap().unwrap().starts_with(b"m"));
}

#[tokio::test]
async fn a_connection_that_breaks_leaves_delivery_in_doubt() {
    for answer in ["", "not http\r\n\r\n", "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf"] {
        let listener = loopback().await;
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        tokio::spawn(async move {
            let mut connection = listener.accept().await?.0;
            connection.read_buf(&mut Vec::with_capacity(4096)).await?;
            connection.write_all(answer.as_bytes()).await
        });
        let error = get(&Egress::default(), url, &Policy::relaxed()).await.unwrap_err();
        assert!(matches!(error, Error::Broken(_)) && !error.is_before_delivery(), "{answer}: {error}");
    }
}
