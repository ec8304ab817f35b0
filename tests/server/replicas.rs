//! Real processes on one Postgres, which `.ci/run` provides and lets this test restart.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{Connection, Executor, PgConnection};

use crate::support::plans::{self, of_things};
use crate::support::{ADMIN_TOKEN, Place, Send, Server, eventually};

const RUNS: usize = 120;

/// Goes from one server to the next until one of them answers, as a client behind a balancer would.
async fn post(urls: &[String], turn: usize, path: &str, body: &str) -> Value {
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    for url in urls.iter().cycle().skip(turn).take(600) {
        let request = http
            .post(format!("{url}/api/v1/{path}"))
            .bearer_auth(ADMIN_TOKEN)
            .header("Idempotency-Key", turn)
            .body(body.to_owned());
        if let Ok(response) = request.send().await.and_then(|response| {
            response.error_for_status().inspect_err(|error| assert_eq!(error.status().unwrap(), 503))
        }) && let Ok(answer) = response.json().await
        {
            return answer;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    panic!("no server took {path}");
}

/// Six pipelines post to one workspace at once. Returns the ids that were acknowledged.
async fn load(urls: &[String], done: &AtomicUsize) -> Vec<Value> {
    let pipeline = async |first: usize| {
        let mut ids = Vec::new();
        for turn in (first..RUNS).step_by(6) {
            let size = if turn % 4 == 0 { turn + 2 } else { 1 };
            let plan = of_things(&[("a", json!("web"), json!("Web")), ("b", json!(size), json!(1))]);
            let run = post(
                urls,
                turn,
                &format!("plans?workspace=a&commit=c&at=2026-01-01T{:02}:{:02}:00Z", turn / 60, turn % 60),
                &plan,
            )
            .await;
            if turn % 4 == 0 {
                post(urls, turn + 1, &format!("applies?workspace=a&status=ok&run={}", run["id"]), "").await;
            }
            ids.push(run["id"].clone());
            done.fetch_add(1, Ordering::Relaxed);
        }
        ids
    };
    join_all((0..6).map(pipeline)).await.concat()
}

async fn postgres(action: &str) {
    let control = std::env::var("DRIFTLINE_TEST_POSTGRES_CONTROL").expect("a command that takes `start` or `crash`");
    assert!(tokio::process::Command::new(control).arg(action).status().await.unwrap().success());
}

#[tokio::test]
#[ignore = "needs a Postgres of its own to restart"]
async fn replicas_lose_and_double_nothing_and_find_what_one_server_finds() {
    let place = Arc::new(Place::on_postgres(&std::env::var("DRIFTLINE_TEST_DATABASE").unwrap()).await);
    let start = || Server::at(Arc::clone(&place), &[], &[]);
    let (mut doomed, survivor, third) = tokio::join!(start(), start(), start());
    let (urls, done) = ([doomed.url.clone(), survivor.url.clone(), third.url.clone()], AtomicUsize::new(0));
    let mishaps = async {
        eventually("a quarter", async || (done.load(Ordering::Relaxed) >= RUNS / 4).then_some(())).await;
        doomed.process.kill().await.unwrap();
        eventually("half", async || (done.load(Ordering::Relaxed) >= RUNS / 2).then_some(())).await;
        postgres("crash").await;
        assert!(done.load(Ordering::Relaxed) < RUNS, "the load ended before the outage");
        survivor.anonymous(Method::GET, "/healthz").reply().await.refusal(503);
        assert_eq!(survivor.anonymous(Method::GET, "/healthz?probe=liveness").reply().await.status, 200);
        postgres("start").await;
    };
    let (mut acknowledged, ()) = tokio::join!(load(&urls, &done), mishaps);

    let mut stored: Vec<_> = survivor.items("runs?limit=500").await.iter().map(|run| run["id"].clone()).collect();
    [&mut acknowledged, &mut stored].into_iter().for_each(|ids| ids.sort_by_key(Value::as_i64));
    assert_eq!((stored.len(), &stored), (RUNS, &acknowledged));

    let alone = Server::at(Arc::new(Place::on_sqlite()), &[], &[]).await;
    load(std::slice::from_ref(&alone.url), &done).await;
    assert!(alone.findings().await[0].contains("It was in 120 plans, and was applied 30 times"));
    assert_eq!(third.findings().await, alone.findings().await);
}

#[tokio::test]
#[ignore = "needs Postgres and PgBouncer"]
async fn servers_start_one_after_another_behind_pgbouncer() {
    let mut place = Place::on_postgres(&std::env::var("DRIFTLINE_TEST_DATABASE").unwrap()).await;
    let mut url = url::Url::parse(&place.url).unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (host, upstream, user) = (url.host().unwrap(), url.port().unwrap_or(5432), url.username());
    // It refuses to run as root.
    let owner = if rustix::process::geteuid().is_root() { "user=nobody" } else { "" };
    let settings = format!(
        "[databases]\n*=host={host} port={upstream} user={user}\n[pgbouncer]\nlisten_addr=127.0.0.1\nlisten_port={port}\n\
         unix_socket_dir=\nauth_type=any\npool_mode=session\n{owner}\n"
    );
    let file = place.folder().join("pgbouncer.ini");
    std::fs::write(&file, settings).unwrap();
    let _pooler =
        tokio::process::Command::new("pgbouncer").arg("--quiet").arg(file).kill_on_drop(true).spawn().unwrap();
    eventually("PgBouncer to listen", async || std::net::TcpStream::connect(("127.0.0.1", port)).ok()).await;
    url.set_host(Some("127.0.0.1")).unwrap();
    url.set_port(Some(port)).unwrap();
    place.url = url.into();

    let place = Arc::new(place);
    let mut first = Server::at(Arc::clone(&place), &[], &[]).await;
    first.replay("prod", "vra-immutable-key", 1..=3).await;
    first.process.kill().await.unwrap();
    let second = Server::at(place, &[], &[]).await;
    assert_eq!(second.replay("prod", "vra-immutable-key", [4]).await[0]["verdict"], "noise");
}

/// A rule's edit takes the fleet lock and then updates drift. A plan that did so in the other order would deadlock.
#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_plan_that_waits_for_the_fleet_lock_has_locked_no_drift() {
    let place = Arc::new(Place::on_postgres(&std::env::var("DRIFTLINE_TEST_DATABASE").unwrap()).await);
    let server = Server::at(Arc::clone(&place), &[], &[]).await;
    server.post_plan("workspace=a", plans::drifted(5, 2)).await.json();
    assert_eq!(server.items("drift").await.len(), 1);

    let mut editor = PgConnection::connect(&place.url).await.unwrap();
    editor.execute("SELECT pg_advisory_lock(0)").await.unwrap();
    let editing = async {
        let waiting = "SELECT 1 FROM pg_locks JOIN pg_database ON oid = database
            WHERE datname = current_database() AND locktype = 'advisory' AND NOT granted
            AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted)";
        eventually("the plan to wait", async || editor.fetch_optional(waiting).await.unwrap()).await;
        let locked = editor.execute("SELECT 1 FROM drifts FOR UPDATE NOWAIT").await;
        editor.close().await.unwrap();
        locked
    };
    let (posted, locked) = tokio::join!(server.post_plan("workspace=a", of_things(&[])), editing);
    assert_eq!(posted.json()["verdict"], "clean");
    locked.unwrap();
}
