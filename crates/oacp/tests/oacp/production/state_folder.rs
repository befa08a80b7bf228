//! Servers that share a state folder, and what a database from 0.1.0 takes from it.

use std::fs;

use super::*;

/// `memo` answers with all that was said in its context.
const MEMO: &str = r#"
[gateway]
paired_tokens = ["a-callers-token"]
[a2a.server]
enabled = true
[agents.memo]
command = ["sh", "-c", 'cat >> "$A2A_STATE_DIR/said"; cat "$A2A_STATE_DIR/said"']
a2a = { published = true }
"#;
const OLD_TOKEN: &str = "the-token-of-all-old-servers";

async fn tell(oacp: &Oacp, text: &str) -> String {
    let message = wire::with(wire::message("ROLE_USER", text), json!({"contextId": "plans"}));
    let answer = oacp.rpc("memo", "SendMessage", json!({"message": message})).bearer(CALLER).await.is(200);
    answer["result"]["task"]["artifacts"][0]["parts"][0]["text"].str().to_owned()
}

/// Another server in the same folder, with these flags alone.
async fn beside(setup: &Setup, flags: &[&str]) -> Oacp {
    let mut other = setup.replica();
    other.flags.clear();
    other.flags(flags).start().await
}

async fn token_of(oacp: &Oacp) -> String {
    oacp.cli(&["token", "show"]).await.ok().trim().to_owned()
}

async fn opens(oacp: &Oacp, token: &str) -> bool {
    oacp.anonymous().get("/api/panel/summary").bearer(token).await.status == 200
}

#[tokio::test]
async fn databases_share_no_token_and_no_files_and_keep_theirs_when_moved_or_copied() {
    let mut first = Setup::new().sqlite().config(MEMO).start().await;
    let second = beside(&first, &["--db", "second.db"]).await;
    assert_eq!(tell(&first, "a").await, "a");
    assert_eq!(tell(&second, "b").await, "b");
    let token = token_of(&first).await;
    assert!(!opens(&second, &token).await);
    second.cli(&["token", "reset"]).await.ok();
    second.cli(&["task", "list"]).await.ok();
    assert!(opens(&first, &token).await);

    first.stop().await;
    fs::rename(first.path("oacp.db"), first.path("moved.db")).unwrap();
    first.cli(&["db", "backup", "backup.db", "--db", "moved.db"]).await.ok();
    first.cli(&["db", "import", "moved.db", "--db", "imported.db"]).await.ok();
    for (file, said) in [("moved.db", "a."), ("backup.db", "a.."), ("imported.db", "a...")] {
        let same = beside(&first, &["--db", file]).await;
        assert!(opens(&same, &token).await, "{file}");
        assert_eq!(tell(&same, ".").await, said);
    }
}

#[tokio::test]
async fn retention_deletes_only_its_own_databases_folders() {
    let first = Setup::new().sqlite().config(MEMO).start().await;
    let mut second = beside(&first, &["--db", "second.db"]).await;
    tell(&first, "a").await;
    tell(&second, "b").await;
    for folder in first.context_folders() {
        fs::File::open(folder).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let _demo = beside(&first, &["--demo", "--retain-days", "1"]).await;
    second.flags.extend(["--retain-days".into(), "1".into()]);
    second.restart().await;
    until("a folder to go", async || first.context_folders().len() < 2).await;
    assert_eq!(tell(&first, ".").await, "a.");
    assert_eq!(tell(&second, ".").await, ".");
}

#[tokio::test]
async fn the_folder_of_a_database_in_memory_goes_with_its_server() {
    let mut demo = Setup::new().sqlite().config(MEMO).flags(&["--demo", "--strict"]).start().await;
    let mut memory = beside(&demo, &["--db", ":memory:"]).await;
    tell(&memory, "a").await;
    demo.cli(&["agent", "list"]).await.ok();
    demo.crash().await;
    assert_eq!(demo.database_folders().len(), 2);
    assert_eq!(tell(&memory, ".").await, "a.");
    demo.stop().await;
    memory.stop().await;
    assert_eq!(demo.database_folders().len(), 0);
}

#[tokio::test]
async fn a_database_from_0_1_0_keeps_the_old_token_until_it_is_reset() {
    let old = fs::read(formats::releases().join("0.1.0.db")).unwrap();
    let setup = formats::reader(Setup::new().sqlite()).file("oacp.db", &old).file("other.db", &old);
    let setup = setup.file("backup.db", &old);
    let mut oacp = setup.file("state/oacp/panel-token", OLD_TOKEN).start().await;
    assert!(opens(&oacp, OLD_TOKEN).await);
    assert_lacks(oacp.process.stdout(), "panel token:");
    for flags in [&["--strict", "--db", "new.db"][..], &["--strict", "--demo"]] {
        let mut new = beside(&oacp, flags).await;
        new.restart().await;
        assert!(!opens(&new, OLD_TOKEN).await);
    }

    let reset = oacp.cli(&["token", "reset"]).await.ok();
    oacp.restart().await;
    assert!(opens(&oacp, reset.trim()).await);
    assert!(!opens(&oacp, OLD_TOKEN).await);
    run_sql(&sqlite_url(&oacp, "other.db"), "DELETE FROM tasks").await;
    assert_eq!(oacp.cli(&["token", "show", "--db", "other.db"]).await.ok().trim(), OLD_TOKEN);
    assert_eq!(oacp.cli(&["token", "show", "--db", "backup.db"]).await.ok(), reset, "a backup is the same database");
}

#[tokio::test]
async fn a_database_from_0_1_0_takes_over_the_folders_of_its_own_contexts() {
    for pairing in ["", "require_pairing = false\n"] {
        let file = MEMO.replace("[a2a.server]", &format!("{pairing}[a2a.server]"));
        let mut oacp = Setup::new().sqlite().config(&file).start().await;
        tell(&oacp, "a").await;
        let first = oacp.rpc("memo", "SendMessage", wire::send("b")).await;
        assert_eq!(first.status == 200, !pairing.is_empty());
        oacp.stop().await;
        // As 0.1.0 left things: no identity, and one folder for every server's contexts.
        run_sql(&sqlite_url(&oacp, "oacp.db"), "DELETE FROM documents WHERE kind = 'identity'").await;
        let held = oacp.context_folders().len();
        fs::rename(oacp.database_folders()[0].join("contexts"), oacp.path("state/oacp/contexts")).unwrap();
        oacp.write("state/oacp/contexts/of-another-server/said", "theirs");

        let new = beside(&oacp, &["--db", "new.db"]).await;
        assert_eq!(oacp.context_folders().len(), 0);
        oacp.restart().await;
        assert_eq!(oacp.context_folders().len(), held);
        assert_eq!(oacp.read("state/oacp/contexts/of-another-server/said"), "theirs");
        assert_eq!(tell(&new, ".").await, ".");
        if pairing.is_empty() {
            assert_eq!(tell(&oacp, ".").await, "a.");
        }
    }
}
