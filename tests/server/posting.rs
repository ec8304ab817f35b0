use crate::support::Server;

#[tokio::test]
async fn a_change_that_survives_its_apply_becomes_noise() {
    let server = Server::start().await;
    let runs = server.replay("zones", "vra-immutable-key", 1..=4).await;
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run["verdict"])), ["changes", "changes", "noise", "noise"]);
}
