//! A forge in memory, with one label.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use relay::client::issue_tracker::{IssueTracker, TrackerError, TrackerResult};
use relay::model::forge::issue::{Act, Closure, Issue, IssueComment, IssueVersion, Person};
use relay::model::protocol::SyncTrouble;
use relay::model::time::Time;

pub const RELAYS_ACCOUNT: &str = "robin";

#[derive(Default)]
pub struct MemoryForge {
    pub issues: RefCell<BTreeMap<u32, Issue>>,
    /// While there is any, every call fails with it.
    pub trouble: RefCell<Option<SyncTrouble>>,
    /// The number of an issue that takes no comment.
    pub locked: Cell<Option<u32>>,
    /// The next new comment is stored, and its call fails.
    pub loses_a_reply: Cell<bool>,
    /// The number of an issue that lists leave out, as if it had slipped between two pages.
    pub unlisted: Cell<Option<u32>>,
    /// How many calls there have been, other than for the list.
    pub calls: Cell<usize>,
    seconds: Cell<i64>,
}

pub fn person(login: &str) -> Person {
    Person { login: login.to_owned(), can_write: ["ada", RELAYS_ACCOUNT].contains(&login) }
}

pub fn trouble(detail: &str, wait_s: Option<u32>) -> SyncTrouble {
    SyncTrouble { detail: detail.to_owned(), fix: "The fix.".to_owned(), wait_s }
}

impl MemoryForge {
    /// Opens an issue, whose body is `First words`.
    pub fn open(&self, author: &str) {
        let number = self.issues.borrow().len() as u32 + 1;
        let issue = Issue {
            id: format!("I_{number}"),
            version: "0".to_owned(),
            number,
            url: format!("https://github.com/acme/shop/issues/{number}"),
            title: format!("Issue {number}"),
            body: "First words".to_owned(),
            author: person(author),
            is_open: true,
            has_the_label: false,
            labelling: None,
            edits: Vec::new(),
            closure: None,
            comments: Vec::new(),
        };
        self.issues.borrow_mut().insert(number, issue);
    }

    pub fn issue(&self, number: u32) -> Issue {
        self.issues.borrow()[&number].clone()
    }

    /// Changes an issue, a second after the last change.
    pub fn change(&self, number: u32, change: impl FnOnce(&mut Issue, Time)) {
        self.seconds.set(self.seconds.get() + 1);
        let mut issues = self.issues.borrow_mut();
        let issue = issues.get_mut(&number).unwrap();
        issue.version = self.seconds.get().to_string();
        change(issue, Time(self.seconds.get() * 1000));
    }

    pub fn label(&self, number: u32, by: &str) {
        self.change(number, |issue, at| {
            issue.has_the_label = true;
            issue.labelling = Some(Act { by: person(by), at });
        });
    }

    pub fn unlabel(&self, number: u32) {
        self.change(number, |issue, _| issue.has_the_label = false);
    }

    pub fn edit(&self, number: u32, by: &str, body: &str) {
        self.change(number, |issue, at| {
            issue.body = body.to_owned();
            issue.edits = vec![Act { by: person(by), at }];
        });
    }

    /// Adds a comment, and returns its id.
    pub fn comment(&self, number: u32, by: &str, body: &str) -> String {
        let id = format!("{number}-{}", self.seconds.get());
        let comment = IssueComment { id: id.clone(), author: person(by), body: body.to_owned() };
        self.change(number, |issue, _| issue.comments.push(comment));
        id
    }

    pub fn close(&self, number: u32, closure: Closure) {
        self.change(number, |issue, _| {
            issue.is_open = false;
            issue.closure = Some(closure);
        });
    }

    pub fn close_by_hand(&self, number: u32, by: &str) {
        self.close(number, Closure { login: by.to_owned(), ..Closure::default() });
    }

    pub fn reopen(&self, number: u32) {
        self.change(number, |issue, _| issue.is_open = true);
    }

    /// What readers see of each of Relay's comments on an issue.
    pub fn status(&self, number: u32) -> Vec<String> {
        let comments = self.issue(number).comments.into_iter();
        let own = comments.filter(|comment| comment.author.login == RELAYS_ACCOUNT);
        own.map(|comment| comment.body.split_once("**Relay:** ").unwrap().1.to_owned()).collect()
    }

    fn call(&self) -> TrackerResult<()> {
        self.calls.set(self.calls.get() + 1);
        self.fail_if_in_trouble()
    }

    fn fail_if_in_trouble(&self) -> TrackerResult<()> {
        match self.trouble.borrow().clone() {
            Some(trouble) => Err(TrackerError { trouble, is_a_refusal: false }),
            None => Ok(()),
        }
    }
}

impl IssueTracker for MemoryForge {
    fn list(&self, _label: &str) -> TrackerResult<Vec<IssueVersion>> {
        self.fail_if_in_trouble()?;
        let mut listed = Vec::new();
        for issue in self.issues.borrow().values() {
            if issue.is_open && issue.has_the_label && self.unlisted.get() != Some(issue.number) {
                listed.push(IssueVersion { id: issue.id.clone(), version: issue.version.clone() });
            }
        }
        Ok(listed)
    }

    fn read(&self, wanted: &[IssueVersion], _label: &str) -> TrackerResult<Vec<Option<Issue>>> {
        self.call()?;
        let issues = self.issues.borrow();
        let read = |wanted: &IssueVersion| {
            let issue = issues.values().find(|issue| issue.id == wanted.id)?;
            Some(Issue { version: wanted.version.clone(), ..issue.clone() })
        };
        Ok(wanted.iter().map(read).collect())
    }

    fn can_write(&self, login: &str) -> TrackerResult<bool> {
        self.call()?;
        Ok(person(login).can_write)
    }

    fn add_comment(&self, number: u32, body: &str) -> TrackerResult<String> {
        self.call()?;
        if self.locked.get() == Some(number) {
            return Err(TrackerError {
                trouble: trouble("It is locked.", None),
                is_a_refusal: true,
            });
        }
        let id = self.comment(number, RELAYS_ACCOUNT, body);
        if self.loses_a_reply.take() {
            return Err(TrackerError { trouble: trouble("No reply.", None), is_a_refusal: false });
        }
        Ok(id)
    }

    fn edit_comment(&self, id: &str, body: &str) -> TrackerResult<bool> {
        self.call()?;
        let mut was_there = false;
        self.change(number_in(id), |issue, _| {
            if let Some(comment) = issue.comments.iter_mut().find(|comment| comment.id == id) {
                comment.body = body.to_owned();
                was_there = true;
            }
        });
        Ok(was_there)
    }

    fn delete_comment(&self, id: &str) -> TrackerResult<()> {
        self.call()?;
        self.change(number_in(id), |issue, _| issue.comments.retain(|comment| comment.id != id));
        Ok(())
    }

    fn set_open(&self, number: u32, is_open: bool) -> TrackerResult<()> {
        self.call()?;
        if is_open {
            self.reopen(number);
        } else {
            self.close_by_hand(number, RELAYS_ACCOUNT);
        }
        Ok(())
    }
}

fn number_in(comment_id: &str) -> u32 {
    comment_id.split_once('-').unwrap().0.parse().unwrap()
}
