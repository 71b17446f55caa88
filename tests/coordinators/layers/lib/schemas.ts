export const finding = { type: "object", additionalProperties: false, required: ["text"], properties: { text: { type: "string" } } };
