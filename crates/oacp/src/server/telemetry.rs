//! Logs and metrics.

use std::io::IsTerminal;

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::settings::{LogFlags, LogFormat};

const SECONDS: [f64; 13] = [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 60.0, 300.0, 1800.0, 7200.0];

pub fn start_logging(flags: &LogFlags) {
    // Only our own crates may log. Libraries quote requests and answers at every level, secrets included.
    let filter = Targets::new().with_target("oacp", flags.log_level);
    let layer =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    let layer = match flags.log_format {
        LogFormat::Text => layer.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => layer.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(layer).with(filter).init();
}

pub(super) fn start_metrics() -> Result<PrometheusHandle, String> {
    let handle = PrometheusBuilder::new().set_buckets(&SECONDS).and_then(PrometheusBuilder::install_recorder);
    // Prometheus sees no increase in a counter that first appears above zero.
    for name in ["oacp_commit_failures_total", "oacp_connections_refused_total"] {
        metrics::counter!(name).increment(0);
    }
    handle.map_err(|error| error.to_string())
}
