//! LangGraph's server, which has a card for each assistant, and lists the assistants only to a POST.

use std::collections::HashSet;

use oacp_egress::header::CONTENT_TYPE;
use oacp_egress::{Method, Request};
use oacp_protocol::json::{Value, object};
use url::Url;

use super::misses::Miss;
use super::page::Reader;
use super::walk::Walk;
use super::{CARD_PATH, Found, under};
use crate::{CardError, Fetch};

const ID: &str = "assistant_id";
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 1000;

pub(super) struct Assistants {
    url: Url,
    /// Absent unless the server answered as LangGraph does.
    agents: Option<Vec<Found>>,
    /// Why the list ended early.
    error: Option<CardError>,
}

impl Reader<'_> {
    pub async fn assistants(&self, base: &Url) -> Assistants {
        let mut assistants = Assistants { url: under(base, "/assistants/search"), agents: None, error: None };
        // An address that names one assistant does not stand for the others.
        if base.query_pairs().any(|(name, _)| name == ID) {
            return assistants;
        }
        let mut seen = HashSet::new();
        let mut offset = 0;
        for _ in 0..MAX_PAGES {
            let mut page = match self.search(base, &assistants.url, offset).await {
                Ok(page) => page,
                Err(error) => return Assistants { error: Some(error), ..assistants },
            };
            offset += page.len();
            page.retain(|found| seen.insert(found.card_url.clone()));
            // A short page may only mean that the server has a lower limit than we asked for.
            let is_last = page.is_empty();
            assistants.agents.get_or_insert_default().extend(page);
            if is_last {
                return assistants;
            }
        }
        let error = CardError::Unusable(format!("the list of assistants has more than {MAX_PAGES} pages"));
        Assistants { error: Some(error), ..assistants }
    }

    async fn search(&self, base: &Url, url: &Url, offset: usize) -> Result<Vec<Found>, CardError> {
        let query = object()
            .field("limit", &PAGE_SIZE)
            .field("offset", &offset)
            .field("sort_by", ID)
            .field("sort_order", "asc")
            .field("select", &[ID, "name"]);
        let mut request = Request::new(Method::POST, url.clone()).header(CONTENT_TYPE, "application/json");
        request.body = query.into_string().into();
        // The server has answered other requests by now, so it is not starting.
        let fetch = Fetch { patient_until: None, ..self.roomy_fetch() };
        let fetched = self.client.retrieve(request, &fetch).await?;
        let assistant = |item: Value| {
            let fields = item.object()?;
            let mut card_url = under(base, CARD_PATH);
            let id = fields.text(ID)?;
            card_url.query_pairs_mut().append_pair(ID, &id);
            Some(Found { alias: fields.text("name").or(Some(id)), ..Found::at(card_url, fetched.public) })
        };
        let items = Value::parse(&fetched.body).ok().and_then(Value::array);
        let page = items.and_then(|items| items.into_iter().map(assistant).collect());
        page.ok_or_else(|| CardError::Unusable("the answer is not a list of assistants".into()))
    }
}

impl Walk<'_> {
    /// Lists the assistants, or gives why the server had none to list.
    pub fn take_assistants(&mut self, assistants: Assistants) -> Option<Miss> {
        let Assistants { url, agents, error } = assistants;
        let Some(agents) = agents else { return error.map(|error| Miss { url, error }) };
        self.listing.found = true;
        for found in agents {
            self.add(found);
        }
        if let Some(error) = error {
            self.miss(url.as_str(), &error);
        }
        None
    }
}
