//! Whether a preview may migrate its app's database.

/// Whether an app's settings name SQLite and no other database. Only then is it migrated, as a
/// card's migrations must not run on a database that others use.
pub fn has_only_sqlite(settings: &str) -> bool {
    let lines = settings.lines().filter(|line| !line.trim_start().starts_with('#'));
    let settings = lines.collect::<String>().to_lowercase();
    let others = "postg psycopg mysql trilogy oracle sqlserver sqlalchemy database_url";
    settings.contains("sqlite3") && !others.split(' ').any(|word| settings.contains(word))
}
