use oacp_egress::{Egress, Error, Method, Policy, Redirects, Request};
use url::Url;

use crate::server::{Server, get, opening, resolving, text};

fn post(url: Url) -> Request {
    let mut request = Request { body: "body".into(), ..Request::new(Method::POST, url) };
    request.credentials.insert("x-key", "secret".parse().unwrap());
    request
}

async fn send(request: Request) -> Result<String, Error> {
    text(&Egress::default(), &request, &Policy::relaxed()).await
}

#[track_caller]
fn assert_refused(outcome: Result<String, Error>, why: &str) {
    assert!(matches!(&outcome, Err(Error::Redirect(said)) if said.contains(why)), "{outcome:?}");
}

#[tokio::test]
async fn a_post_keeps_its_body_and_credential_over_three_hops_and_no_more() {
    let server = Server::start().await;
    assert_eq!(send(post(server.url("/307?/308?/307?/"))).await.unwrap(), "POST secret body");
    assert_refused(send(post(server.url("/307?/307?/307?/307?/"))).await, "more than 3");
}

#[tokio::test]
async fn a_get_follows_what_would_turn_a_post_into_one() {
    let server = Server::start().await;
    for status in [301, 302, 303] {
        let url = server.url(&format!("/{status}?/"));
        match send(post(url.clone())).await {
            outcome if status == 303 => assert_eq!(outcome, Err(Error::SeeOther)),
            outcome => assert_refused(outcome, "would turn the POST into a GET"),
        }
        let response = Egress::default().send(&Request::new(Method::GET, url), &Policy::relaxed()).await.unwrap();
        assert_eq!((response.url(), response.redirected, response.public), (&server.url("/"), true, false));
    }
}

#[tokio::test]
async fn a_credential_stays_behind_on_its_origin_even_if_the_redirects_return() {
    let (home, away) = (Server::start().await, Server::start().await);
    for target in [away.url("/"), away.url(&format!("/307?{}", home.url("/")))] {
        assert_eq!(send(post(home.url(&format!("/307?{target}")))).await.unwrap(), "POST - body");
    }
}

#[tokio::test]
async fn each_hop_is_guarded_from_scratch() {
    let (open, closed) = (Server::start().await, Server::start().await);
    let through = async |target: Url| {
        let url = open.at("http://open.test").join(&format!("/302?{target}")).unwrap();
        get(&resolving(&[&["127.0.0.1"], &["127.0.0.1"]]), url, &opening(&["open.test"])).await
    };
    assert_refused(through(closed.url("/")).await, "private or reserved");
    assert_refused(through(closed.at("ftp://open.test")).await, "only http and https");
    assert_eq!(through(closed.at("http://closed.test")).await, Err(Error::Blocked("closed.test".into())));
    assert_eq!(closed.connections(), 0);
}

#[tokio::test]
async fn a_redirect_that_is_unwanted_or_leads_nowhere_is_an_error() {
    let server = Server::start().await;
    assert_refused(send(Request { redirects: Redirects::Refuse, ..post(server.url("/307?/")) }).await, "not followed");
    assert_refused(send(post(server.url("/307"))).await, "no usable Location");
}
