const { join } = require("node:path");

exports.answer = { type: "object", additionalProperties: false, required: [join("text")], properties: { text: { type: "string" } } };
