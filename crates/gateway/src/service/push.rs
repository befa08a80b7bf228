//! Callers' webhooks. They are kept in the task's log, encrypted.

use oacp_egress::is_loopback_host;
use oacp_ledger::{Hook, Step, Task};
use oacp_protocol::{Code, Decoder, Dialect, Fault, Json, Method, PushConfig, Request, Style, new_id};
use oacp_store::secrets::ExposeSecret;
use oacp_store::{Delivery, Store};
use url::Url;

use super::{Call, Refusal};

const MAX_HOOKS: usize = 10;
const MAX_CONFIG_BYTES: usize = 8 << 10;

pub(super) fn has_room(task: &Task, hook: &Hook) -> bool {
    task.hooks.iter().filter(|other| other.id != hook.id).count() < MAX_HOOKS
}

pub(crate) fn open_hook(store: &Store, task_id: &str, hook: &Hook) -> oacp_store::Result<PushConfig> {
    let json = Json::parse(store.key().unseal(task_id, &hook.config)?.expose_secret())?;
    match Decoder::new(Style::V1).request(Method::SetPush, &json.value().object().unwrap_or_default()) {
        Ok(Request::SetPush { config, .. }) => Ok(config),
        _ => Err(oacp_store::Error::Corrupt("a webhook".into())),
    }
}

impl Call {
    /// Checks a config, gives it an id if it has none, and encrypts it.
    pub(super) async fn seal_hook(
        &self,
        task_id: &str,
        config: &mut PushConfig,
        style: Style,
    ) -> Result<Hook, Refusal> {
        let policy = &self.gateway.publication().settings.webhook_policy;
        let unusable = |why: &dyn ToString| Fault::invalid(format!("the webhook cannot be used: {}", why.to_string()));
        let url = Url::parse(&config.url).map_err(|why| unusable(&why))?;
        policy.check_url(&url).map_err(|why| unusable(&why))?;
        if let Some(name) = url.domain().filter(|name| is_loopback_host(name)) {
            policy.check_address(name, [127, 0, 0, 1].into(), false).map_err(|why| unusable(&why))?;
        }
        crate::deliveries::credentials(config).map_err(|why| unusable(&why))?;
        // 0.3 has one config a task unless the caller names more.
        let id = config
            .id
            .get_or_insert_with(|| if style.dialect == Dialect::V03 { task_id.to_owned() } else { new_id() })
            .clone();
        let json = Style::V1.push_config(task_id, config);
        if json.get().len() > MAX_CONFIG_BYTES {
            return Err(unusable(&"it is larger than 8 KiB").into());
        }
        Ok(Hook { id, dialect: style.dialect, config: self.gateway.store().seal(task_id, json.get()).await? })
    }

    pub(super) async fn set_push(&self, task_id: &str, mut config: PushConfig, style: Style) -> Result<Json, Refusal> {
        let handle = self.task(task_id).await?;
        let hook = self.seal_hook(task_id, &mut config, style).await?;
        let added =
            handle.update(|task| Ok(has_room(task, &hook).then(|| task.push(Step::HookSet(hook.clone()))))).await?;
        added.ok_or_else(|| Fault::invalid(format!("a task may have at most {MAX_HOOKS} webhooks")))?;
        Ok(style.push_config(task_id, &config))
    }

    pub(super) async fn get_push(&self, task_id: &str, id: Option<&str>, style: Style) -> Result<Json, Refusal> {
        let configs = self.push_configs(task_id).await?;
        let config = configs.iter().find(|config| id.is_none() || config.id.as_deref() == id);
        Ok(style.push_config(
            task_id,
            config.ok_or_else(|| Fault::new(Code::TASK_NOT_FOUND, "no such push notification config"))?,
        ))
    }

    pub(super) async fn push_configs(&self, task_id: &str) -> Result<Vec<PushConfig>, Refusal> {
        let hooks = self.task(task_id).await?.read().await?.hooks.clone();
        Ok(hooks.iter().map(|hook| open_hook(self.gateway.store(), task_id, hook)).collect::<Result<_, _>>()?)
    }

    pub(super) async fn delete_push(&self, task_id: &str, id: &str) -> Result<(), Refusal> {
        let remove = |task: &mut Task| {
            Ok(task.hooks.iter().any(|hook| hook.id == id).then(|| task.push(Step::HookRemoved(id.to_owned()))))
        };
        self.task(task_id).await?.update(remove).await?;
        Ok(self.gateway.store().drop_deliveries(&Delivery::hook_queue(task_id, id)).await?)
    }
}
