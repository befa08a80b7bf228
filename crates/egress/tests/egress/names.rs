use oacp_egress::{Error, Policy};

use crate::server::{Server, get, opening, resolving};

#[tokio::test]
async fn a_name_is_resolved_once_and_the_checked_address_is_the_one_dialled() {
    let server = Server::start().await;
    let egress = resolving(&[&["127.0.0.1"]]);
    // A second look-up would fail.
    assert_eq!(get(&egress, server.at("http://agent.test"), &opening(&["agent.test"])).await.unwrap(), "GET - ");
}

#[tokio::test]
async fn a_private_answer_is_refused_unnamed_and_never_dialled() {
    let server = Server::start().await;
    let error =
        get(&resolving(&[&["127.0.0.1"]]), server.at("https://agent.test"), &Policy::default()).await.unwrap_err();
    assert_eq!((&error, server.connections()), (&Error::Blocked("agent.test".into()), 0));
    assert!(error.is_before_delivery());
}

#[tokio::test]
async fn one_refused_answer_refuses_the_name() {
    let server = Server::start().await;
    let egress = resolving(&[&["127.0.0.1", "127.0.0.2"]]);
    let outcome = get(&egress, server.at("http://agent.test"), &opening(&["127.0.0.1"])).await;
    assert_eq!((outcome, server.connections()), (Err(Error::Blocked("agent.test".into())), 0));
}

#[tokio::test]
async fn a_pooled_connection_does_not_serve_a_stricter_policy() {
    let server = Server::start().await;
    let (egress, url) = (resolving(&[&["127.0.0.1"], &["127.0.0.1"]]), server.at("http://agent.test"));
    assert!(get(&egress, url.clone(), &Policy::relaxed()).await.is_ok());
    assert_eq!(get(&egress, url, &Policy::relaxed().public_only()).await, Err(Error::Blocked("agent.test".into())));
}

#[tokio::test]
async fn an_empty_answer_and_a_failed_look_up_are_the_same_error() {
    let (server, egress) = (Server::start().await, resolving(&[&[]]));
    for _ in 0..2 {
        let outcome = get(&egress, server.at("http://agent.test"), &Policy::relaxed()).await;
        assert_eq!(outcome, Err(Error::Dns("agent.test".into())));
    }
}

#[tokio::test]
async fn a_port_where_nothing_listens_is_told_apart() {
    let unlistening = tokio::net::TcpSocket::new_v4().unwrap();
    unlistening.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let place = format!("agent.test:{}", unlistening.local_addr().unwrap().port());
    let outcome =
        get(&resolving(&[&["127.0.0.1"]]), format!("http://{place}").parse().unwrap(), &Policy::relaxed()).await;
    assert_eq!(outcome, Err(Error::Refused(place)));
}
