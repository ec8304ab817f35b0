use super::packed::to_json;
use super::sql::{Sql, sql};
use super::{Conn, Result};

/// Workspaces, given as prefixes and patterns, and the people who look after them.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Team {
    pub id: i64,
    pub name: String,
    prefixes: String,
}

impl Team {
    pub fn prefixes(&self) -> Vec<String> {
        serde_json::from_str(&self.prefixes).unwrap_or_default()
    }
}

pub async fn all(conn: &mut Conn) -> Result<Vec<Team>> {
    sql!("SELECT * FROM teams ORDER BY name").all(conn).await
}

pub async fn named(conn: &mut Conn, name: &str) -> Result<Option<Team>> {
    sql!("SELECT * FROM teams WHERE name = ?", name).first(conn).await
}

/// Makes a team, or gives the one of that name these prefixes.
pub async fn save(conn: &mut Conn, name: &str, prefixes: &[String]) -> Result<Team> {
    sql!("INSERT INTO teams (name, prefixes) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET prefixes = excluded.prefixes RETURNING *", name, to_json(&prefixes)).one(conn).await
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<Team>> {
    sql!("SELECT * FROM teams WHERE id = ?", id).first(conn).await
}

pub async fn of_person(conn: &mut Conn, person: i64) -> Result<Vec<Team>> {
    sql!("SELECT * FROM teams WHERE id IN (SELECT team_id FROM team_members WHERE person_id = ?) ORDER BY name", person)
        .all(conn)
        .await
}

/// Its members' e-mail addresses and names.
pub async fn members(conn: &mut Conn, team: i64) -> Result<Vec<(String, String)>> {
    sql!("SELECT email, name FROM people WHERE id IN (SELECT person_id FROM team_members WHERE team_id = ?) ORDER BY email", team).all(conn).await
}

pub async fn set_members(conn: &mut Conn, team: i64, people: &[i64]) -> Result<()> {
    sql!("DELETE FROM team_members WHERE team_id = ?", team).run(conn).await?;
    let rows = people.iter().map(|person| sql!("(?, ?)", team, person)).collect();
    Sql::insert::<()>(conn, "INSERT INTO team_members", rows, "ON CONFLICT DO NOTHING").await.map(drop)
}

/// Also updates the rows that refer to the team by name.
pub async fn rename(conn: &mut Conn, old: &str, new: &str) -> Result<()> {
    for update in [
        "UPDATE teams SET name = ? WHERE name = ?",
        "UPDATE channels SET team = ? WHERE team = ?",
        "UPDATE reviews SET team = ? WHERE team = ?",
    ] {
        sql!(update, new, old).run(conn).await?;
    }
    rename_assignee(conn, old, new).await
}

/// For a team or a person.
pub async fn rename_assignee(conn: &mut Conn, old: &str, new: &str) -> Result<()> {
    for update in [
        "UPDATE problem_workspaces SET assignee = ? WHERE assignee = ?",
        "UPDATE problems SET assignee = ? WHERE assignee = ?",
        "UPDATE problems SET fleet_assignee = ? WHERE fleet_assignee = ?",
        "UPDATE drifts SET assignee = ? WHERE assignee = ?",
    ] {
        sql!(update, new, old).run(conn).await?;
    }
    Ok(())
}

/// Returns whether there was one.
pub async fn delete(conn: &mut Conn, id: i64) -> Result<bool> {
    Ok(sql!("DELETE FROM teams WHERE id = ?", id).run(conn).await? > 0)
}
