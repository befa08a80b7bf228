use oacp_store::secrets::{ExposeSecret, Key, Sealed, TokenHash, new_token};
use oacp_store::{Error, Store};

use crate::fixtures::{Database, refusal, store};

#[test]
fn tokens_differ_and_are_safe_on_a_command_line() {
    let tokens: std::collections::HashSet<String> = (0..500).map(|_| new_token().expose_secret().into()).collect();
    assert_eq!(tokens.len(), 500);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    assert!(tokens.iter().all(|token| token.len() == 43 && !token.starts_with('-') && token.chars().all(is_plain)));
}

#[test]
fn a_token_hash_is_sha_256_in_either_case() {
    let digest = TokenHash::from_hex("BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD");
    assert_eq!(TokenHash::of("abc"), digest);
    assert_ne!(TokenHash::of("abd"), digest);
}

#[test]
fn a_key_is_64_hex_digits_and_derives_one_token_for_each_purpose() {
    let text = Key::generate();
    let derive = |purpose| {
        let key: Key = format!("{}\n", text.expose_secret()).parse().unwrap();
        key.derive(purpose).expose_secret().to_owned()
    };
    assert_eq!(derive("one"), derive("one"));
    assert_ne!(derive("one"), derive("other"));
    assert!(["", "abcd", &"g".repeat(64), &"a".repeat(66)].iter().all(|bad| bad.parse::<Key>().is_err()));
}

#[test]
fn a_secret_opens_only_whole_with_its_key_and_for_its_purpose() {
    let key = Key::ephemeral();
    let sealed = key.seal("agent a", "hunter2");
    assert_eq!(key.unseal("agent a", &sealed).unwrap().expose_secret(), "hunter2");
    assert_ne!(key.seal("agent a", "hunter2"), sealed, "each has its own nonce");
    assert_eq!(key.unseal("agent b", &sealed).unwrap_err(), Error::WrongKey);
    assert_eq!(Key::ephemeral().unseal("agent a", &sealed).unwrap_err(), Error::WrongKey);
    for end in 0..sealed.0.len() {
        assert_eq!(key.unseal("agent a", &Sealed(sealed.0[..end].into())).unwrap_err(), Error::WrongKey);
    }
}

#[tokio::test]
async fn a_file_without_secrets_opens_under_any_key() {
    let database = Database::file();
    database.open().await.close().await;
    assert!(Store::open(&database.location, Key::ephemeral()).await.is_ok());
}

#[tokio::test]
async fn a_wrong_key_is_refused_and_destroys_nothing() {
    let (store, database) = store().await;
    let sealed = store.seal("agent", "hunter2").await.unwrap();
    store.close().await;
    assert!(refusal(Store::open(&database.location, Key::ephemeral()).await).contains("oacp db reset-key"));
    assert_eq!(database.open().await.key().unseal("agent", &sealed).unwrap().expose_secret(), "hunter2");
}

#[tokio::test]
async fn a_reset_lets_the_database_take_a_new_key() {
    let (store, mut database) = store().await;
    store.seal("agent", "old").await.unwrap();
    store.close().await;
    let lost = std::mem::replace(&mut database.key, Key::ephemeral());

    let maintenance = database.connect().await;
    assert!(refusal(maintenance.seal("agent", "too early").await).contains("another key"));
    maintenance.reset_key().await.unwrap();
    maintenance.close().await;

    let store = database.open().await;
    store.seal("agent", "new").await.unwrap();
    store.close().await;
    assert!(refusal(Store::open(&database.location, lost).await).contains("another key"));
}
