//! The board's figures, as Prometheus reads them.

use std::sync::LazyLock;

use prometheus::{
    Counter, CounterVec, Gauge, HistogramOpts, HistogramVec, Opts, Registry, TextEncoder,
};

use super::routes::Route;
use crate::board::Vitals;

const BUCKETS_S: [f64; 9] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10.0];

static LATENCY: LazyLock<HistogramVec> = LazyLock::new(|| {
    let about = HistogramOpts::new(
        "relay_request_duration_seconds",
        "Time to answer a request, or to begin holding it.",
    );
    HistogramVec::new(about.buckets(BUCKETS_S.into()), &["method", "route"])
        .expect("the names are valid")
});

pub fn time(route: &Route) -> prometheus::HistogramTimer {
    LATENCY.with_label_values(&[route.method, route.path]).start_timer()
}

pub fn exposition(vitals: &Vitals) -> prometheus::Result<String> {
    let registry = Registry::new();
    registry.register(Box::new(LATENCY.clone()))?;
    for (name, help, value) in [
        ("relay_jobs_queued", "Jobs that wait for a runner.", vitals.queued as f64),
        ("relay_jobs_running", "Jobs that a runner has.", vitals.claimed as f64),
        (
            "relay_queue_oldest_age_seconds",
            "Age of the oldest job that is due.",
            vitals.longest_wait.as_secs_f64(),
        ),
        (
            "relay_runners_connected",
            "Runners that are calling in.",
            vitals.connected_runners as f64,
        ),
        ("relay_cards_needing_a_person", "Cards in the inbox.", vitals.needs_you as f64),
        ("relay_spend_today_dollars", "What counts against daily_budget_usd.", vitals.today.cost),
        (
            "relay_notifications_undelivered",
            "Messages that wait, or were given up this week.",
            vitals.undelivered.into(),
        ),
        ("relay_database_size_bytes", "Size of the database.", vitals.database_bytes as f64),
    ] {
        let gauge = Gauge::new(name, help)?;
        gauge.set(value);
        registry.register(Box::new(gauge))?;
    }
    let lost =
        Counter::new("relay_leases_lost_total", "Leases that ended with their job unfinished.")?;
    lost.inc_by(vitals.lost_leases as f64);
    registry.register(Box::new(lost))?;

    let counters = |name, help, labels: &[&str]| {
        let counters = CounterVec::new(Opts::new(name, help), labels)?;
        registry.register(Box::new(counters.clone())).map(|()| counters)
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
    for tally in &vitals.tallies {
        attempts
            .with_label_values(&[tally.harness.as_str(), tally.outcome.as_str()])
            .inc_by(tally.attempts.into());
        for (counters, amount) in [(&cost, tally.cost), (&tokens, tally.tokens)]
            .into_iter()
            .filter(|(_, amount)| *amount > 0.0)
        {
            counters.with_label_values(&[&tally.harness]).inc_by(amount);
        }
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}
