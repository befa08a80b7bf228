use oacp_client::{CardError, Fetch};
use oacp_egress::{Error, Policy};
use oacp_protocol::card::Validation;

use crate::mock::{Mock, Reply, card, client, html, plain};

#[tokio::test]
async fn a_card_is_fetched_at_its_full_url_asking_for_json_whatever_comes_back_is_called() {
    let server = Mock::script([Reply::new("text/plain", card("/"))]).await;
    let fetched = client().card(&server.at("/my/agent.json?v=2&a=%2F"), &Fetch::new(Policy::relaxed())).await.unwrap();
    assert_eq!((&*fetched.body.card.name, fetched.public), ("Almanac", false));
    let asked = &server.asked()[0];
    assert_eq!((&*asked.line, asked.header("accept")), ("GET /my/agent.json?v=2&a=%2F", "application/json"));
}

#[tokio::test]
async fn each_way_to_fail_has_its_own_error() {
    let fetch = Fetch { max_bytes: 100, validation: Validation::Strict, ..Fetch::new(Policy::relaxed()) };
    let failure = async |reply| client().card(&Mock::script([reply]).await.url, &fetch).await.unwrap_err();
    assert!(failure(html()).await.to_string().contains("HTML, not a card"));
    assert!(matches!(failure(plain(card("/"))).await, CardError::Invalid(_)));
    assert_eq!(failure(plain(" ".repeat(101))).await, Error::TooLarge(100).into());
    for status in [204, 304, 404, 500] {
        assert_eq!(failure(plain("").status(status)).await, CardError::Status(status));
    }
}

#[tokio::test]
async fn an_unchanged_card_is_not_read_again() {
    let server = Mock::script([plain(card("/")).header("etag", "\"1\""), plain("").status(304)]).await;
    let fetch = Fetch::new(Policy::relaxed());
    let etag = client().card(&server.url, &fetch).await.unwrap().etag;
    assert!(client().card_if_changed(&server.url, &fetch, etag.as_deref()).await.unwrap().is_none());
    assert_eq!(server.asked()[1].header("if-none-match"), "\"1\"");
}
