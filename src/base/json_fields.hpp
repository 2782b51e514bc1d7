// Converts a struct to and from a JSON object that has a key for each of the members named. Every key must be
// there when it is read. The library's own macro for this serves only its default JSON type.
#pragma once

#include <nlohmann/json.hpp>

#include "base/json.hpp"

#define WARPSMITH_WRITE_FIELD(field) json[#field] = value.field;
#define WARPSMITH_READ_FIELD(field) json.at(#field).get_to(value.field);
#define WARPSMITH_JSON_FIELDS(Type, ...)                                                                  \
  void to_json(Json& json, const Type& value) { NLOHMANN_JSON_PASTE(WARPSMITH_WRITE_FIELD, __VA_ARGS__) } \
  void from_json(const Json& json, Type& value) { NLOHMANN_JSON_PASTE(WARPSMITH_READ_FIELD, __VA_ARGS__) }
