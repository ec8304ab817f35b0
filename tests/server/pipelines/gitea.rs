//! A real Gitea on a loopback port, with one empty repository.

use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::push::tools::{ran, write};
use crate::support::{Send, eventually};

pub const REPOSITORY: &str = "bot/infra";
/// Gitea refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65_534;

pub struct Gitea {
    pub url: String,
    pub token: String,
    _process: Child,
    _folder: TempDir,
}

fn gitea(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(folder.join("gitea"));
    command.args(line.split(' ')).current_dir(folder).kill_on_drop(true);
    command.env("HOME", folder).env("GITEA_WORK_DIR", folder).env("USER", "gitea");
    let owner = folder.metadata().unwrap();
    command.uid(owner.uid()).gid(owner.gid());
    command
}

impl Gitea {
    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let url = format!("http://127.0.0.1:{port}");
        let settings = format!(
            "[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL={url}/\nDISABLE_SSH=true\nOFFLINE_MODE=true\n\
             [database]\nDB_TYPE=sqlite3\n[security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false\n[log]\nLEVEL=Error\n"
        );
        write(folder.path(), "custom/conf/app.ini", settings);
        // Another user may not be able to reach the folder that it was installed in.
        std::fs::copy(which::which("gitea").unwrap(), folder.path().join("gitea")).unwrap();
        if folder.path().metadata().unwrap().uid() == 0 {
            for entry in walkdir::WalkDir::new(folder.path()) {
                chown(entry.unwrap().path(), Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let run = async |line| ran(&mut gitea(folder.path(), line)).await.exits(0).out;
        run("migrate").await;
        run("admin user create --username bot --random-password --email bot@example.com --must-change-password=false")
            .await;
        let token = run(
            "admin user generate-access-token --username bot --scopes write:repository,write:issue,write:user --raw",
        )
        .await;
        let process = gitea(folder.path(), "web --quiet").spawn().unwrap();
        let gitea = Self { url, token: token.trim().into(), _process: process, _folder: folder };
        eventually("Gitea to listen", async || std::net::TcpStream::connect(("127.0.0.1", port)).ok()).await;
        gitea.request(Method::POST, "user/repos").json(&json!({"name": "infra", "private": true})).reply().await.json();
        gitea
    }

    fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        http.request(method, format!("{}/api/v1/{path}", self.url)).bearer_auth(&self.token)
    }

    /// `path` is under the repository.
    pub async fn get(&self, path: &str) -> Value {
        self.request(Method::GET, &format!("repos/{REPOSITORY}/{path}")).reply().await.json()
    }

    pub async fn open_pull_request(&self, branch: &str) {
        let body = json!({"title": branch, "head": branch, "base": "main"});
        let open = || self.request(Method::POST, &format!("repos/{REPOSITORY}/pulls")).json(&body);
        eventually("the branch to be known", async || (open().reply().await.status == 201).then_some(())).await;
    }

    /// Gitea refuses a merge until it has checked the pull request for conflicts.
    pub async fn merge(&self, number: u32) {
        let merge = || {
            self.request(Method::POST, &format!("repos/{REPOSITORY}/pulls/{number}/merge"))
                .json(&json!({"Do": "merge"}))
        };
        eventually("the merge", async || (merge().reply().await.status == 200).then_some(())).await;
    }

    /// The variables that its runner gives a job.
    pub fn job(&self) -> [(&str, String); 7] {
        [
            ("GITEA_ACTIONS", "true".into()),
            ("GITHUB_ACTIONS", "true".into()),
            ("GITHUB_SERVER_URL", self.url.clone()),
            ("GITHUB_API_URL", format!("{}/api/v1", self.url)),
            ("GITHUB_REPOSITORY", REPOSITORY.into()),
            ("GITHUB_REF_NAME", "main".into()),
            ("GITEA_TOKEN", self.token.clone()),
        ]
    }
}
