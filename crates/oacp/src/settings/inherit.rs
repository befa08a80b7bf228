//! What a database from 0.1.0 takes along from the state folder, which all servers then shared.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use oacp_store::secrets::TokenHash;
use oacp_store::{InboundTask, Store};
use serde::Deserialize;

use super::database_folder::{CONTEXTS, DatabaseFolder, PANEL_TOKEN};
use super::state;

/// Says that all has been taken over, so that an old token never comes back.
const DONE: &str = "inherited";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ids {
    id: String,
    context_id: Option<String>,
}

impl DatabaseFolder {
    /// The folder of an open database, with whatever 0.1.0 kept for it.
    pub async fn of(store: &Store) -> Result<Self, String> {
        let identity = store.identity().await.map_err(|error| error.to_string())?;
        let folder = Self { id: identity.id };
        // With no home folder there is nothing to inherit.
        if let Some(last_task) = identity.last_old_task
            && let Ok(shared) = state::folder()
        {
            folder.inherit(&shared, store, last_task).await?;
        }
        Ok(folder)
    }

    async fn inherit(&self, shared: &Path, store: &Store, last_task: i64) -> Result<(), String> {
        let done = self.path()?.join(DONE);
        let token_file = shared.join(PANEL_TOKEN);
        let contexts = shared.join(CONTEXTS);
        let has_contexts = fs::read_dir(&contexts).is_ok_and(|mut entries| entries.next().is_some());
        if done.exists() || !(has_contexts || token_file.exists()) {
            return Ok(());
        }
        let own = self.contexts()?;
        state::create_private_folder(&own).map_err(|error| state::unwritable(&own, &error))?;
        // It is copied, since other databases of that time use it too.
        if let Some(token) = state::read(&token_file)? {
            self.token_or(|| token)?;
        }
        if has_contexts {
            move_contexts(store, last_task, &contexts, &own).await?;
        }
        File::create(&done).map(drop).map_err(|error| state::unwritable(&done, &error))
    }
}

async fn move_contexts(store: &Store, mut newest: i64, from: &Path, to: &Path) -> Result<(), String> {
    while let tasks = store.inbound_tasks::<Ids>(newest).await.map_err(|error| error.to_string())?
        && let Some(oldest) = tasks.last()
    {
        newest = oldest.seq - 1;
        for name in tasks.iter().map(folder_name) {
            let old = from.join(&name);
            // Most contexts keep no files, and another replica may have been here first.
            if let Err(error) = fs::rename(&old, to.join(&name))
                && !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty)
            {
                return Err(format!("cannot move {} into {}: {error}", old.display(), to.display()));
            }
        }
    }
    Ok(())
}

/// The name that 0.1.0 gave the folder of a task's context.
fn folder_name(InboundTask { scope, body, .. }: &InboundTask<Ids>) -> String {
    let context = body.context_id.as_deref().unwrap_or_default();
    let owner = match scope.split(' ').collect::<Vec<_>>()[..] {
        [_, "anyone", "loose"] => format!("{scope} {}", body.id),
        [_, "anyone"] => format!("{scope} {context}"),
        _ => scope.clone(),
    };
    TokenHash::of(format!("{owner}\n{context}")).as_str()[..32].to_owned()
}
