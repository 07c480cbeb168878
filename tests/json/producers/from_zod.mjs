// Prints zod.jsonl: zod's schemas, with values that it accepts and refuses.
import { z } from "zod";

const Tree = z.object({
  label: z.string().min(1),
  get children() {
    return z.array(Tree).optional();
  },
});
const Shape = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("circle"), radius: z.number().positive() }),
  z.object({ kind: z.literal("line"), length: z.int().nullable() }),
]);
const cases = {
  union: [Shape, [{ kind: "circle", radius: 0.5 }, { kind: "line", length: null }, { kind: "circle", radius: 0 }, { kind: "line", radius: 1 }]],
  optional: [z.object({ note: z.string().max(3).nullish() }), [{}, { note: null }, { note: "abc" }, { note: "abcd" }]],
  tuple: [z.tuple([z.string()], z.boolean()), [["a"], ["a", true, false], ["a", 1], [true]]],
  map: [z.record(z.string().startsWith("x-"), z.int()), [{ "x-a": 1, "x-b": 2 }, { a: 1 }, { "x-a": 1.5 }]],
  decimal: [z.number().multipleOf(0.01).min(0), [19.99, 3, 0.001, -1]],
  email: [z.email(), ["first.last@example.com", ".first@example.com", "a..b@example.com", "a@b"]],
  "date-time": [z.iso.datetime(), ["2028-02-29T12:00:00Z", "2027-02-29T12:00:00Z", "2028-02-29T12:00:00+01:00"]],
  duration: [z.iso.duration(), ["P1Y2M", "PT30S", "P", "P1W2D"]],
  recursive: [Tree, [{ label: "a", children: [{ label: "b", children: [] }] }, { label: "a", children: [{ label: "" }] }]],
};

for (const [id, [type, values]] of Object.entries(cases)) {
  const texts = (valid) => values.filter((value) => type.safeParse(value).success === valid).map((value) => JSON.stringify(value));
  console.log(JSON.stringify({ id, kind: "json_schema", grammar: z.toJSONSchema(type), accept: texts(true), reject: texts(false) }));
}
