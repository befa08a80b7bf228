//! Trying an address as given, and then as a base for the places where cards and catalogs are kept.

use futures_util::FutureExt;
use futures_util::future::join_all;
use url::Url;

use super::misses::{Miss, is_absence, is_dead_end};
use super::page::{Page, Reader};
use super::walk::Walk;
use super::{CARD_PATH, is_embedded, under};
use crate::cards::USUAL_WAIT;
use crate::{CardError, Fetch};

const OLD_CARD_PATH: &str = "/.well-known/agent.json";
const FOUNDRY_CARD_PATH: &str = "/agentCard/v1.0";
const VERTEX_CARD_PATH: &str = "/v1/card";
const CARD_PATHS: [&str; 4] = [CARD_PATH, OLD_CARD_PATH, FOUNDRY_CARD_PATH, VERTEX_CARD_PATH];

/// Where the card of the one agent at a base URL may be.
pub fn card_urls_under(base: &Url) -> [Url; 4] {
    CARD_PATHS.map(|path| under(base, path))
}

/// Whether a card's path is one of those.
pub fn is_card_under(base: &Url, card_url: &Url) -> bool {
    let rest = card_url.path().strip_prefix(base.path().trim_end_matches('/'));
    let is_card_path = |rest: &str| rest.starts_with("/.well-known/") || CARD_PATHS.contains(&rest);
    rest.is_some_and(is_card_path) && !is_embedded(card_url.as_str())
}

/// One place that was tried.
struct Look {
    url: Url,
    outcome: Result<Page, CardError>,
}

impl Reader<'_> {
    async fn look(&self, base: &Url, path: &str, fetch: &Fetch) -> Look {
        let url = under(base, path);
        Look { outcome: self.guess(&url, fetch).await, url }
    }

    async fn look_at_well_known(&self, base: &Url) -> Vec<Look> {
        let fetch = self.roomy_fetch();
        let cards = async {
            let current = self.look(base, CARD_PATH, &fetch).await;
            if current.outcome.as_ref().is_err_and(is_absence) {
                vec![current, self.look(base, OLD_CARD_PATH, &fetch).await]
            } else {
                vec![current]
            }
        };
        let (catalog, cards, ai_catalog) = tokio::join!(
            self.look(base, "/.well-known/agents-card.json", &fetch),
            cards,
            self.look(base, "/.well-known/ai-catalog.json", &fetch),
        );
        [catalog].into_iter().chain(cards).chain([ai_catalog]).collect()
    }

    async fn look_at_hosted(&self, base: &Url) -> Vec<Look> {
        // Both hosts' base URLs end so. Anywhere else these paths are a long shot, and not worth a long wait.
        let is_likely = base.path().trim_end_matches('/').ends_with("/a2a");
        let fetch = Fetch { patient_until: self.fetch.patient_until.filter(|_| is_likely), ..self.fetch.clone() };
        join_all([FOUNDRY_CARD_PATH, VERTEX_CARD_PATH].map(|path| self.look(base, path, &fetch))).await
    }
}

impl Walk<'_> {
    pub async fn start(&mut self, address: &Url) {
        let reader = self.reader;
        let fetch = reader.roomy_fetch();
        let as_given = reader.page(address, &fetch).boxed().shared();
        // An address that is slow may be starting, or may never answer though its card would. So both are waited for.
        let well_known = async {
            match tokio::time::timeout(USUAL_WAIT, as_given.clone()).await {
                Ok(Ok(_)) => Vec::new(),
                Ok(Err(error)) if is_dead_end(&error) => Vec::new(),
                _ if is_embedded(address.as_str()) => Vec::new(),
                _ => reader.look_at_well_known(address).await,
            }
        };
        let looks = tokio::select! {
            biased;
            Ok(page) = as_given.clone() => return self.take(page, 0),
            looks = well_known => looks,
        };
        let mut misses = Vec::new();
        for Look { url, outcome } in looks {
            match outcome {
                Ok(page) => self.take(page, 0),
                Err(error) => misses.push(Miss { url, error }),
            }
        }
        if self.listing.found {
            return self.report_faults(&misses);
        }
        let given = match as_given.await {
            Ok(page) => return self.take(page, 0),
            Err(error) => Miss { url: address.clone(), error },
        };
        if !misses.is_empty() && !misses.iter().any(|miss| miss.error.is_timeout()) {
            self.try_hosts(address, &mut misses).await;
        }
        if !self.listing.found {
            self.explain(given, &misses);
        }
    }

    /// Looks where LangGraph, Foundry and Vertex AI keep their cards, all at once.
    async fn try_hosts(&mut self, base: &Url, misses: &mut Vec<Miss>) {
        let (looks, assistants) = tokio::join!(self.reader.look_at_hosted(base), self.reader.assistants(base));
        let has_fault = misses.iter().any(|miss| !is_absence(&miss.error));
        for Look { url, outcome } in looks {
            match outcome {
                Ok(page) => return self.take(page, 0),
                // A server that fails at every path has been reported often enough.
                Err(_) if has_fault => {}
                Err(error) => misses.push(Miss { url, error }),
            }
        }
        let Some(miss) = self.take_assistants(assistants) else { return };
        // Servers refuse a POST that they do not expect in all sorts of ways. LangGraph shows itself by its 400.
        let is_langgraph = misses.iter().any(|miss| miss.error == CardError::Status(400));
        if miss.error == CardError::Status(401)
            || (is_langgraph && !misses.iter().any(|other| other.error == miss.error))
        {
            misses.push(miss);
        }
    }
}
