use oacp_store::{AgentRow, Change};

use crate::fixtures::{put_agent, store};

fn entries(rows: Vec<AgentRow<String>>) -> Vec<String> {
    rows.into_iter().map(|row| row.entry).collect()
}

#[tokio::test]
async fn entries_are_read_by_id_and_in_pages_with_their_cards_as_written() {
    let (store, _database) = store().await;
    for id in ["c", "a", "b"] {
        put_agent(&store, id, "example.com").await;
    }
    assert_eq!(entries(store.agents_after("", 2).await.unwrap()), ["entry a", "entry b"]);
    assert_eq!(entries(store.agents_after("b", 2).await.unwrap()), ["entry c"]);
    assert_eq!(store.agent_entries::<String>(&["b", "nobody"]).await.unwrap(), ["entry b"]);
    assert_eq!(store.agents::<String>(&["a"]).await.unwrap()[0].card, r#"{ "n": 1.50 }"#);
}

#[tokio::test]
async fn a_probe_replaces_the_entry_quietly_and_leaves_the_card() {
    let (store, _database) = store().await;
    put_agent(&store, "a", "example.com").await;
    let mut changes = store.feed().subscribe(store.feed().head());
    let seen = store.write(|tx| {
        Box::pin(async move {
            tx.put_agent("a", "example.com", &"probed", true).await?;
            Ok((tx.agent::<String>("a").await?, tx.card("a").await?.is_some()))
        })
    });
    assert_eq!(seen.await.unwrap(), (Some("probed".into()), true));
    assert_eq!(changes.next().await.unwrap().changes, [Change::Agent { id: "a".into(), quiet: true }]);
}

#[tokio::test]
async fn a_host_is_counted_up_to_the_limit_and_a_deleted_entry_takes_its_card() {
    let (store, _database) = store().await;
    for (id, host) in [("a", "one"), ("b", "one"), ("c", "one"), ("d", "two")] {
        put_agent(&store, id, host).await;
    }
    let seen = store.write(|tx| {
        Box::pin(async move {
            let capped = tx.agents_on_host("one", 2).await?;
            tx.delete_agent("d").await?;
            Ok((capped, tx.agents_on_host("one", 9).await?, tx.agents_on_host("two", 9).await?, tx.card("d").await?))
        })
    });
    assert_eq!(seen.await.unwrap(), (2, 3, 0, None));
}
