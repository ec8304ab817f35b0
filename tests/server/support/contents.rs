//! What a server holds, in forms that can be compared with another's.

use std::collections::BTreeMap;

use super::Server;

impl Server {
    /// Without ids, which depend on the order of arrival.
    pub async fn findings(&self) -> Vec<String> {
        let line = |finding: serde_json::Value| {
            let own = [
                "workspace",
                "address",
                "attribute",
                "pattern",
                "cause",
                "confidence",
                "active",
                "rival",
                "explanation",
            ];
            let evidence = ["summary", "first_seen", "last_seen"].map(|field| finding["evidence"][field].to_string());
            own.map(|field| finding[field].to_string()).join(" ") + &evidence.join(" ")
        };
        let mut lines: Vec<_> = self.items("findings").await.into_iter().map(line).collect();
        lines.sort();
        lines
    }

    /// The API's answers by path, without the server's own address.
    pub async fn everything(&self) -> BTreeMap<String, String> {
        let mut paths = ["workspaces", "runs", "findings", "problems", "drift", "reviews", "teams", "people", "tokens"]
            .map(String::from)
            .to_vec();
        for (list, parts) in [("runs", ["/plan", "/applies"]), ("problems", ["", "/activity"])] {
            paths.extend(
                self.items(list).await.iter().flat_map(|item| parts.map(|part| format!("{list}/{}{part}", item["id"]))),
            );
        }
        let mut answers = BTreeMap::new();
        for path in paths {
            let answer = self.get(&format!("/api/v1/{path}")).await.json().to_string().replace(&self.url, "");
            answers.insert(path, answer);
        }
        answers
    }
}
