#pragma once

#include "gateway/store/sqlite.hpp"
#include "gateway/tables/database.hpp"

// How SQLite's loose types and values become ours, and back.

namespace deltagate::tables {

/// Sets the field's type from a declared one. False if that says nothing, as for an expression.
bool readSqliteType(const std::string& declared, Field& field);
std::string sqliteTypeFor(const Field& field);

/// Whether a column of this declared type turns text that looks like a number into one.
bool convertsToNumber(const std::string& declared);

/// Adds the statement's current row as a record.
void addSqliteRow(const sqlite::Statement& row, const Schema& schema, Batch& batch);

/// Binds a value in the form that SQLite's own functions expect. It may be kept in `spare`.
void bindSqliteValue(sqlite::Statement& statement, int index, const Parameter& parameter,
                     std::string& spare);

}  // namespace deltagate::tables
