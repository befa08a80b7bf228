use std::sync::atomic::{AtomicI64, Ordering};

use oacp_protocol::Timestamp;
use oacp_store::{Document, Error, Store};
use serde::{Deserialize, Serialize};

use crate::fixtures::{Note, increment, note, store};

async fn children(store: &Store, parent: &str) -> Vec<String> {
    store.list::<Note>(parent, usize::MAX).await.unwrap().into_iter().map(|note| note.id).collect()
}

#[tokio::test]
async fn a_document_is_put_changed_and_taken() {
    let (store, _database) = store().await;
    assert_eq!(store.get::<Note>("n").await.unwrap(), None);
    store.put(Note { count: 4, ..note("n") }).await.unwrap();
    assert_eq!(increment(&store, "n").await, 5);
    assert_eq!(store.take("n").await.unwrap(), Some(Note { count: 5, ..note("n") }));
    assert_eq!(store.take::<Note>("n").await.unwrap(), None);
}

#[tokio::test]
async fn lists_are_newest_first_and_a_rewrite_keeps_its_place() {
    let (store, _database) = store().await;
    for (id, parent) in [("a", "p"), ("b", "p"), ("other", "q"), ("c", "p"), ("a", "p")] {
        store.put(Note { parent: parent.into(), ..note(id) }).await.unwrap();
    }
    assert_eq!(children(&store, "p").await, ["c", "b", "a"]);
    let first = store.page::<Note>("p", None, 2).await.unwrap();
    let rest = store.page::<Note>("p", Some(first[1].seq), 2).await.unwrap();
    assert_eq!(rest.iter().map(|stored| &stored.document.id).collect::<Vec<_>>(), ["a"]);

    store.write(|tx| Box::pin(tx.trim::<Note>("p", 1))).await.unwrap();
    assert_eq!([children(&store, "p").await, children(&store, "q").await], [["c"], ["other"]]);
}

#[tokio::test]
async fn an_expired_document_reads_as_absent_until_it_is_swept() {
    let (store, _database) = store().await;
    let delete = |id| store.write(move |tx| Box::pin(tx.delete::<Note>(id)));
    for (id, time) in [("old", 1), ("swept", 1), ("live", i64::MAX)] {
        store.put(Note { expires_at: Some(Timestamp(time)), ..note(id) }).await.unwrap();
    }
    assert_eq!(store.get::<Note>("old").await.unwrap(), None);
    assert_eq!(children(&store, "").await, ["live"]);
    assert_eq!(delete("old").await, Ok(true));
    store.sweep().await.unwrap();
    assert_eq!((delete("swept").await, delete("live").await), (Ok(false), Ok(true)));
}

#[tokio::test]
async fn the_cache_shows_every_write_at_once() {
    let (store, _database) = store().await;
    let count = async || store.cached::<Note>("n").await.unwrap().map(|note| note.count);
    assert_eq!(count().await, None);
    for expected in 1..=2 {
        increment(&store, "n").await;
        assert_eq!([count().await, count().await], [Some(expected); 2]);
    }
    store.take::<Note>("n").await.unwrap();
    assert_eq!(count().await, None);
}

#[tokio::test]
async fn the_cache_lets_a_document_expire() {
    static END: AtomicI64 = AtomicI64::new(i64::MAX);
    #[derive(Clone, Serialize, Deserialize)]
    struct Pass {}
    impl Document for Pass {
        const KIND: &'static str = "pass";

        fn id(&self) -> String {
            String::new()
        }

        fn expires_at(&self) -> Option<Timestamp> {
            Some(Timestamp(END.load(Ordering::Relaxed)))
        }
    }
    let (store, database) = store().await;
    store.put(Pass {}).await.unwrap();
    assert!(store.cached::<Pass>("").await.unwrap().is_some());
    // Stands in for the passing of time, which no commit announces.
    END.store(1, Ordering::Relaxed);
    database.run("UPDATE documents SET expires_at = 1 WHERE kind = 'pass'").await;
    assert!(store.cached::<Pass>("").await.unwrap().is_none());
}

#[tokio::test]
async fn nul_and_sql_are_just_text() {
    let (store, _database) = store().await;
    let odd = Note { parent: "?\0$1".into(), ..note("a\0'; DROP TABLE documents; --") };
    store.put(odd.clone()).await.unwrap();
    assert_eq!(store.get(&odd.id).await.unwrap(), Some(odd.clone()));
    assert_eq!(children(&store, &odd.parent).await, [odd.id]);
    assert_eq!(store.get::<Note>("a").await.unwrap(), None);
}

#[tokio::test]
async fn a_damaged_record_is_an_error_that_no_retry_cures() {
    let (store, database) = store().await;
    store.put(note("n")).await.unwrap();
    database.run("UPDATE documents SET body = '{' WHERE kind = 'note'").await;
    let error = store.get::<Note>("n").await.unwrap_err();
    assert!(matches!(error, Error::Corrupt(_)) && !error.is_transient(), "{error}");
}
