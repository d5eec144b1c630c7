//! Signing in, keys and people.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Json, NoBody};
use crate::model::api::description::path::NoPath;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{Created, Data};
use crate::model::api::requests::{NewKey, SignIn};
use crate::model::api::views::{BrowserSession, Identity, MintedKey, SignInLink};
use crate::model::board::access::Access::{Admin, Member, Public, Read};
use crate::model::board::access::{Key, UnusedLink};
use crate::model::ids::KeyId;

pub const SIGN_IN: Endpoint<NoPath, NoQuery, Json<SignIn>, Created<MintedKey>> =
    Endpoint::post("/api/sign-in", Public, "Turn a sign-in link into a key");

pub const OPEN_SESSION: Endpoint<NoPath, NoQuery, Json<SignIn>, Created<BrowserSession>> =
    Endpoint::post("/api/sessions", Public, "Sign a browser in with a link");

pub const CLOSE_SESSION: Endpoint<NoPath, NoQuery, NoBody, Data<()>> =
    Endpoint::delete("/api/sessions", Member, "Sign this browser out");

pub const CREATE_OWN_LINK: Endpoint<NoPath, NoQuery, NoBody, Created<SignInLink>> =
    Endpoint::post("/api/links", Member, "Make a link that signs a browser in on this key");

pub const LIST_LINKS: Endpoint<NoPath, NoQuery, NoBody, Data<Vec<UnusedLink>>> =
    Endpoint::get("/api/links", Admin, "List the sign-in links that have not been used");

pub const REVOKE_LINK: Endpoint<String, NoQuery, NoBody, Data<UnusedLink>> =
    Endpoint::delete("/api/links/{id}", Admin, "Revoke a sign-in link");

pub const ADD_USER: Endpoint<NoPath, NoQuery, Json<NewKey>, Created<SignInLink>> =
    Endpoint::post("/api/users", Admin, "Make a sign-in link for a person");

pub const REMOVE_USER: Endpoint<String, NoQuery, NoBody, Data<Vec<Key>>> =
    Endpoint::delete("/api/users/{name}", Admin, "Revoke all of a person's keys and links");

pub const GET_IDENTITY: Endpoint<NoPath, NoQuery, NoBody, Data<Identity>> =
    Endpoint::get("/api/me", Read, "Who is calling");

pub const LIST_KEYS: Endpoint<NoPath, NoQuery, NoBody, Data<Vec<Key>>> =
    Endpoint::get("/api/keys", Admin, "List the keys");

pub const CREATE_KEY: Endpoint<NoPath, NoQuery, Json<NewKey>, Created<MintedKey>> =
    Endpoint::post("/api/keys", Admin, "Make a key");

pub const REVOKE_KEY: Endpoint<KeyId, NoQuery, NoBody, Data<Key>> =
    Endpoint::delete("/api/keys/{id}", Admin, "Revoke a key");
