//! A stand-in for GitHub on loopback, with the one repository `acme/shop`, for the real `gh`.
//!
//! `gh` speaks plain HTTP to the host `github.localhost`, and the stand-in is its proxy. Replies have
//! every field that GitHub's OpenAPI description requires. With `RELAY_GITHUB_RECORD=FOLDER`, each
//! request and reply is written there, to be checked against that description.

pub mod ci;
mod faults;
mod http;
pub mod issues;
pub mod pulls;
pub mod shapes;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use relay::client::github::GitHub;
use relay::model::forge::RepoAddress;
use serde_json::json;
use tiny_http::Server;

pub use self::faults::Fault;
pub use self::http::{Answer, Call};
use super::sandbox::{TestSandbox, loopback};

pub const HOST: &str = "github.localhost";
/// The account that `gh` is signed in as.
pub const VIEWER: &str = "robin";
pub const HOURLY_LIMIT: usize = 5000;

/// A subject's routes. It gives `None` for a request that is not its own.
type Routes = fn(&mut State, &Call) -> Option<Answer>;

/// Each file of routes is named here.
const ROUTES: &[Routes] = &[pulls::routes, ci::routes, issues::routes, accounts];

/// The running stand-in.
#[derive(Clone)]
pub struct GitHubStandIn {
    url: String,
    state: Arc<Mutex<State>>,
}

/// All that the stand-in holds. Each file of routes has a field here.
#[derive(Default)]
pub struct State {
    /// Each account's role: `admin`, `maintain`, `write`, `triage` or `read`. Others may only read.
    pub roles: BTreeMap<String, &'static str>,
    pub issues: issues::Issues,
    /// While there is one, it is the answer to every request.
    pub fault: Option<Fault>,
    /// Faults for the requests whose method and path, as in `GET /user`, hold some text.
    pub faults_at: Vec<(&'static str, Fault)>,
    pub pulls: pulls::Pulls,
    pub ci: ci::Ci,
    /// Every request so far, oldest first.
    pub requests: Vec<Served>,
    /// The requests that GitHub would count against the hourly limit: all but 304s, 401s and
    /// those that a limit has refused.
    pub charged: usize,
}

/// A request that has been answered.
#[derive(Clone, Debug)]
pub struct Served {
    pub host: String,
    pub method: String,
    /// With its query.
    pub path: String,
    pub status: u16,
}

impl GitHubStandIn {
    pub fn start() -> GitHubStandIn {
        let server = Server::http(loopback()).unwrap();
        let url = format!("http://{}", server.server_addr());
        let stand_in = GitHubStandIn { url, state: Arc::default() };
        stand_in.state().roles.insert(VIEWER.to_owned(), "admin");
        stand_in.serve(server);
        stand_in
    }

    /// Starts one, and gives a sandbox `gh`, signed in to it with a dummy token.
    pub fn start_for(sandbox: &mut TestSandbox) -> GitHubStandIn {
        let stand_in = GitHubStandIn::start();
        sandbox.add_tool("gh");
        for (name, value) in stand_in.variables() {
            sandbox.set(name, value);
        }
        stand_in
    }

    /// The variables that lead `gh` here, and nowhere else.
    pub fn variables(&self) -> [(&str, &str); 6] {
        [
            ("HTTP_PROXY", &self.url),
            ("HTTPS_PROXY", &self.url),
            ("GH_HOST", HOST),
            ("GH_REPO", "acme/shop"),
            ("GH_TOKEN", "dummy-token"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
        ]
    }

    /// Answers for every host from now on, in place of the one that the variables name.
    ///
    /// `gh` would speak TLS to them, except through the Unix socket that its settings may give.
    pub fn answer_for_any_host(&self, sandbox: &mut TestSandbox) {
        let socket = sandbox.path("github.sock");
        self.serve(Server::http_unix(&socket).unwrap());
        sandbox.write("home/.config/gh/config.yml", format!("http_unix_socket: {socket:?}\n"));
        sandbox.env.remove("GH_HOST");
        sandbox.env.remove("GH_REPO");
        sandbox.set("GH_ENTERPRISE_TOKEN", "dummy-token");
    }

    /// Relay's client, in this process, with a sandbox's `gh` and home.
    pub fn client(&self, sandbox: &TestSandbox) -> GitHub {
        GitHub::new(RepoAddress::new(HOST, "acme", "shop").unwrap())
            .with_environment(sandbox.env.clone())
            .with_cache(&sandbox.path("home/.cache/relay"))
    }

    /// Locks the state, to read or change it. No request is answered meanwhile.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn serve(&self, server: Server) {
        let state = Arc::clone(&self.state);
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                http::respond(request, &state);
            }
        });
    }
}

impl State {
    fn answer(&mut self, call: &Call) -> Answer {
        let line = format!("{} {}", call.method, call.path);
        let fault_here = self.faults_at.iter().find(|(text, _)| line.contains(text));
        if let Some(fault) = self.fault.or(fault_here.map(|(_, fault)| *fault)) {
            return fault.answer();
        }
        if self.charged >= HOURLY_LIMIT {
            return Fault::PrimaryLimit { seconds: 3600 }.answer();
        }
        ROUTES.iter().find_map(|routes| routes(self, call)).unwrap_or_else(Answer::not_found)
    }
}

fn accounts(state: &mut State, call: &Call) -> Option<Answer> {
    if call.path == "/user" {
        return Some(Answer::ok(shapes::profile(VIEWER)));
    }
    let ("GET", ["collaborators", login, "permission"]) = (&*call.method, &call.route()?[..])
    else {
        return None;
    };
    if login.ends_with("[bot]") {
        return Some(Answer::not_found());
    }
    let role = state.roles.get(*login).copied().unwrap_or("read");
    let permission = match role {
        "maintain" => "write",
        "triage" => "read",
        other => other,
    };
    let mut user = shapes::user(login);
    user["role_name"] = json!(role);
    Some(Answer::ok(json!({"permission": permission, "role_name": role, "user": user})))
}
