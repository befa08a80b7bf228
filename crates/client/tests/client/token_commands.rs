use std::fs;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::future::join_all;
use oacp_client::{Auth, CallError, Client, Fetch, Login};
use oacp_egress::Policy;
use oacp_protocol::{Style, Timestamp};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::mock::{Caller, Mock, Reply, card, client, done, html, plain};

/// Prints `token-1`, `token-2` and so on.
const COUNTING: &str = "echo token-$(wc -l < runs | tr -d ' ')";

struct Scene {
    folder: TempDir,
    agent: Mock,
    client: Client,
}

impl Scene {
    async fn new<const N: usize>(replies: [Reply; N]) -> Self {
        Self { folder: TempDir::new().unwrap(), agent: Mock::script(replies).await, client: client() }
    }

    fn login(&self, fields: Value) -> Login {
        let mut auth = serde_json::from_value(fields).unwrap();
        if let Auth::Command(command) = &mut auth {
            command.allow_in(self.folder.path());
        }
        Login::new(self.agent.url.origin(), auth, Policy::default())
    }

    async fn call(&self, login: Login) -> Result<(), CallError> {
        let caller = self.agent.caller(Style::V1).with_login(login);
        Caller { client: self.client.clone(), ..caller }.send().await.map(drop)
    }

    async fn send(&self, script: &str) -> Result<(), CallError> {
        self.call(self.login(shell(script))).await
    }

    fn runs(&self) -> usize {
        fs::read_to_string(self.folder.path().join("runs")).unwrap_or_default().lines().count()
    }

    fn sent(&self) -> Vec<String> {
        self.agent.each(|asked| asked.header("authorization").to_owned())
    }
}

fn shell(script: &str) -> Value {
    json!({"type": "command", "command": ["sh", "-c", format!("echo >> runs; {script}")]})
}

fn jwt(seconds_left: i64) -> String {
    let claims = json!({"exp": Timestamp::now().seconds() + seconds_left});
    format!("e30.{}.signature", URL_SAFE_NO_PAD.encode(claims.to_string()))
}

#[tokio::test]
async fn calls_that_start_together_share_one_run_even_if_it_fails() {
    for (script, works) in [(COUNTING, true), ("exit 1", false)] {
        let scene = Scene::new([done()]).await;
        let outcomes = join_all([script; 5].map(|script| scene.send(script))).await;
        assert!(outcomes.iter().all(|outcome| outcome.is_ok() == works));
        assert_eq!(scene.runs(), 1);
        scene.send(script).await.ok();
        assert_eq!(scene.runs(), if works { 1 } else { 2 });
    }
}

#[tokio::test]
async fn a_refused_token_is_replaced_once_for_a_call_and_for_a_card() {
    let refusal = html().status(401);
    let scene = Scene::new([refusal.clone(), done(), refusal.clone(), plain(card("/")), refusal]).await;
    scene.send(COUNTING).await.unwrap();
    let fetch = Fetch { login: Some(scene.login(shell(COUNTING))), ..Fetch::new(Policy::relaxed()) };
    scene.client.card(&scene.agent.url, &fetch).await.unwrap();
    assert!(scene.client.card(&scene.agent.url, &fetch).await.unwrap_err().wants_login());
    assert_eq!(scene.sent(), [1, 2, 2, 3, 3, 4].map(|number| format!("Bearer token-{number}")));
}

#[tokio::test]
async fn a_token_is_old_at_its_expiry_or_its_stated_age() {
    let cases = [
        (jwt(3600), None, 1),
        (jwt(300), None, 2),
        (jwt(3600), Some(60), 2),
        ("opaque".to_owned(), None, 2),
        ("opaque".to_owned(), Some(3600), 1),
    ];
    for (token, max_age, runs) in cases {
        let scene = Scene::new([done()]).await;
        let mut fields = shell(&format!("echo {token}"));
        fields["max_age_secs"] = json!(max_age);
        scene.call(scene.login(fields.clone())).await.unwrap();
        pass(600).await;
        scene.call(scene.login(fields)).await.unwrap();
        assert_eq!(scene.runs(), runs, "{token} {max_age:?}");
    }
}

async fn pass(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(std::time::Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn output_is_read_as_programs_write_it_and_arguments_meet_no_shell() {
    let scene = Scene::new([done()]).await;
    let scripts = [r"printf '\357\273\277$(a);\r\n'", "echo 'Bearer $(a);'; seq 100000 >&2", "echo '$(a);'; sleep 5 &"];
    for script in scripts {
        scene.send(script).await.unwrap();
    }
    scene.call(scene.login(json!({"type": "command", "command": ["echo", "$(a);"]}))).await.unwrap();
    assert_eq!(scene.sent(), ["Bearer $(a);"; 4]);
}

#[tokio::test]
async fn a_failure_is_explained_without_the_token_and_no_call_is_made() {
    let scene = Scene::new([done()]).await;
    let cases = [
        ("echo hunter2; echo 'log in again, hunter2' >&2; exit 3", "(exit status: 3): log in again, ********"),
        ("echo 'refresh=hunter2abcdefghijk failed' >&2; exit 1", "refresh=******** failed"),
        ("true", "printed nothing"),
        ("echo Hello; echo hunter2", "the token alone"),
        (r#"echo '{"token":"hunter2"}'"#, "without quotes or JSON"),
        ("yes hunter2", "more than 16 KiB"),
    ];
    for (script, why) in cases {
        let error = scene.send(script).await.unwrap_err().to_string();
        assert!(error.contains(why) && !error.contains("hunter2"), "{error}");
    }
    let missing = scene.call(scene.login(json!({"type": "command", "command": ["./absent"]}))).await.unwrap_err();
    assert!(missing.to_string().contains("./absent: it cannot be started"), "{missing}");
    assert!(scene.sent().is_empty());
}

#[tokio::test]
async fn a_program_that_hangs_is_killed_with_its_children() {
    let scene = Scene::new([done()]).await;
    let child = || fs::read_to_string(scene.folder.path().join("child")).ok().filter(|id| id.ends_with('\n'));
    let outwait = async {
        until(|| child().is_some()).await;
        pass(31).await;
    };
    let (outcome, ()) = tokio::join!(scene.send("sleep 600 & echo $! > child; wait"), outwait);
    assert!(outcome.unwrap_err().to_string().contains("did not end within 30 s"));
    let command_line = format!("/proc/{}/cmdline", child().unwrap().trim());
    until(|| fs::read(&command_line).unwrap_or_default().is_empty()).await;
}

async fn until(holds: impl Fn() -> bool) {
    let waiting = async {
        while !holds() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(25), waiting).await.unwrap();
}

#[tokio::test]
async fn a_command_that_was_only_parsed_never_runs() {
    let scene = Scene::new([done()]).await;
    let mark = scene.folder.path().join("ran");
    let mut fields = json!({"type": "command", "command": ["touch", mark]});
    let error = scene.call(scene.agent.login(fields.clone())).await.unwrap_err();
    assert!(error.to_string().contains("settings file") && !mark.exists(), "{error}");
    fields["folder"] = json!("/");
    assert!(serde_json::from_value::<Auth>(fields).is_err());
}
