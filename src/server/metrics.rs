//! The board's figures, as Prometheus reads them.

use std::sync::LazyLock;

use prometheus::{
    Counter, CounterVec, Gauge, HistogramOpts, HistogramTimer, HistogramVec, Opts, Registry,
    Result, TextEncoder,
};

use crate::board::BoardMetrics;

const BUCKETS_S: [f64; 9] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10.0];

static LATENCY: LazyLock<HistogramVec> = LazyLock::new(|| {
    let options = HistogramOpts::new(
        "relay_request_duration_seconds",
        "Time to answer a request, or to begin holding it.",
    );
    HistogramVec::new(options.buckets(BUCKETS_S.into()), &["method", "route"])
        .expect("the names are valid")
});

/// Times a request to a route, until the timer is dropped.
pub fn time_request(method: &str, route_path: &str) -> HistogramTimer {
    LATENCY.with_label_values(&[method, route_path]).start_timer()
}

/// Gives all the figures in Prometheus's text format.
pub fn as_text(vitals: &BoardMetrics) -> Result<String> {
    let registry = Registry::new();
    registry.register(Box::new(LATENCY.clone()))?;
    register_gauges(&registry, vitals)?;
    register_counters(&registry, vitals)?;
    TextEncoder::new().encode_to_string(&registry.gather())
}

fn register_gauges(registry: &Registry, vitals: &BoardMetrics) -> Result<()> {
    let gauge = |name: &str, help: &str, value: f64| {
        let gauge = Gauge::new(name, help)?;
        gauge.set(value);
        registry.register(Box::new(gauge))
    };
    gauge("relay_jobs_queued", "Jobs that wait for a runner.", vitals.queued as f64)?;
    gauge("relay_jobs_running", "Jobs that a runner has.", vitals.claimed as f64)?;
    gauge(
        "relay_queue_oldest_age_seconds",
        "Age of the oldest job that is due.",
        vitals.longest_wait.as_secs_f64(),
    )?;
    gauge(
        "relay_runners_connected",
        "Runners that are calling in.",
        vitals.connected_runners as f64,
    )?;
    gauge("relay_cards_needing_a_person", "Cards in the inbox.", vitals.needs_you as f64)?;
    gauge("relay_spend_today_dollars", "What counts against daily_budget_usd.", vitals.today.cost)?;
    gauge(
        "relay_notifications_undelivered",
        "Messages that wait, or were given up this week.",
        vitals.undelivered.into(),
    )?;
    gauge("relay_database_size_bytes", "Size of the database.", vitals.database_bytes as f64)
}

fn register_counters(registry: &Registry, vitals: &BoardMetrics) -> Result<()> {
    let lost_leases =
        Counter::new("relay_leases_lost_total", "Leases that ended with their job unfinished.")?;
    lost_leases.inc_by(vitals.lost_leases as f64);
    registry.register(Box::new(lost_leases))?;

    let counters = |name: &str, help: &str, labels: &[&str]| -> Result<CounterVec> {
        let counters = CounterVec::new(Opts::new(name, help), labels)?;
        registry.register(Box::new(counters.clone()))?;
        Ok(counters)
    };
    let attempts = counters(
        "relay_attempts_total",
        "Finished attempts. The harness of a shell line is none.",
        &["harness", "outcome"],
    )?;
    let cost =
        counters("relay_spend_dollars_total", "Cost that agent CLIs have reported.", &["harness"])?;
    let tokens = counters(
        "relay_spend_tokens_total",
        "Tokens that agent CLIs have reported.",
        &["harness"],
    )?;
    for totals in &vitals.attempt_totals {
        let harness = totals.harness.as_str();
        attempts
            .with_label_values(&[harness, totals.outcome.as_str()])
            .inc_by(totals.attempts.into());
        if totals.cost > 0.0 {
            cost.with_label_values(&[harness]).inc_by(totals.cost);
        }
        if totals.tokens > 0.0 {
            tokens.with_label_values(&[harness]).inc_by(totals.tokens);
        }
    }
    Ok(())
}
