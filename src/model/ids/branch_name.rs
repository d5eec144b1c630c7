//! The name of a git branch.

use std::str::FromStr;

use super::card_ref::CardRef;
use super::checked_text::{InvalidId, checked_text};

const CARD_BRANCH_BYTES_MAX: usize = 200;
const SLUG_CHARS_MAX: usize = 40;
const PROBLEM: &str =
    "cannot be a branch's name. Use letters, digits, `.`, `-` and `/`, as in fix/login";

checked_text! {
    /// A name that git takes for a branch, such as `fix/login`. It is without `refs/heads/`.
    BranchName
}

impl BranchName {
    /// The branch that a card gets unless a person names one: its ref, and the start of its title.
    pub fn default_for(card_ref: &CardRef, title: &str) -> BranchName {
        let words = title.split(|character: char| !character.is_ascii_alphanumeric());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let mut slug = words.join("-");
        slug.truncate(SLUG_CHARS_MAX);
        let slug = if slug.is_empty() { "card" } else { slug.trim_end_matches('-') };
        BranchName(format!("{card_ref}-{slug}").to_ascii_lowercase())
    }

    /// Reads a base as a person writes it, which may be as `origin/main`. A blank one is `None`.
    pub fn of_a_base(given: Option<&str>) -> Result<Option<BranchName>, InvalidId> {
        let given = given.unwrap_or_default().trim();
        if given.is_empty() {
            return Ok(None);
        }
        let name = given.strip_prefix("refs/heads/").or(given.strip_prefix("origin/"));
        let base: BranchName = name.unwrap_or(given).parse()?;
        base.check_for_a_card()?;
        Ok(Some(base))
    }

    /// Refuses for a card a name that is very long, or that git could take for another ref's.
    pub fn check_for_a_card(&self) -> Result<(), InvalidId> {
        let name = self.as_str();
        let is_ambiguous = name == "@" || name.starts_with("refs/") || name.starts_with("origin/");
        if is_ambiguous || name.len() > CARD_BRANCH_BYTES_MAX {
            return Err(InvalidId::new(name, PROBLEM));
        }
        Ok(())
    }

    /// The name of its ref, such as `refs/heads/fix/login`.
    pub fn full_ref(&self) -> String {
        format!("refs/heads/{self}")
    }
}

impl FromStr for BranchName {
    type Err = InvalidId;

    /// Follows the rules of `git check-ref-format --branch`.
    fn from_str(name: &str) -> Result<BranchName, InvalidId> {
        let is_valid = name.split('/').all(is_a_valid_component)
            && !name.ends_with('.')
            && !name.starts_with('-')
            && name != "HEAD";
        if !is_valid {
            return Err(InvalidId::new(name, PROBLEM));
        }
        Ok(BranchName(name.to_owned()))
    }
}

/// Whether git takes this between two slashes of a ref's name.
fn is_a_valid_component(component: &str) -> bool {
    let is_forbidden =
        |character: char| character.is_ascii_control() || " ~^:?*[\\".contains(character);
    !component.is_empty()
        && !component.starts_with('.')
        && !component.ends_with(".lock")
        && !component.contains("..")
        && !component.contains("@{")
        && !component.contains(is_forbidden)
}
