// Records as tables. Values only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

export const fill = (text, values) => interpolate(text, values, true);
export const groupName = (group) => (group < 26 ? String.fromCharCode(65 + group) : String(group + 1));

export function keyed(key, label, action) {
  const button = element("button", "", ...(key ? [element("kbd", "", key.toUpperCase()), " "] : []), ...[label].flat());
  if (key) button.dataset.key = key;
  button.addEventListener("click", action);
  return button;
}

export const digit = (number) => (number <= 9 ? String(number) : "");
const heading = (scope, ...children) => Object.assign(element("th", "", ...children), { scope });

function value(row, cell) {
  if (row.masked) return element("span", "absent", gettext("masked"));
  if (!cell.segments.length) return element("span", "absent", gettext("empty"));
  return element("bdi", "value", ...cell.segments.map(({ text, differs }) => (differs ? element("mark", "", text) : text)));
}

function remark(cell) {
  const parts = cell.status ? [element("span", `note ${cell.status}`, cell.note)] : [];
  if (cell.rarity) parts.push(" ", element("span", `rarity ${cell.rarity}`, cell.frequency));
  return element("span", "remark", ...parts);
}

const valueCell = (row, cell, ...more) => element("td", cell.status ?? "", value(row, cell), ...more);

function fieldName(scope, row) {
  return heading(scope, element("bdi", "", row.name), row.context ? element("small", "", gettext("context")) : "");
}

function table(kind, headings, rows) {
  const head = element("thead", "", element("tr", "", element("td", ""), ...headings));
  return element("table", `records ${kind}`, head, element("tbody", "", ...rows));
}

function recordId(task, at) {
  const node = element("bdi", "record-id", task.records[at].id);
  const isAsked = at === 0 || at === task.partner;
  const { id, file } = task.records[at];
  if (isAsked) node.id = id === task.record_a.id && file === task.record_a.file ? "id-a" : "id-b";
  return node;
}

// A deduplication has one file, and so no labels.
export const labelOf = (file) => byId("desk").getAttribute(`data-label-${file}`);
const source = (file) => (labelOf(file) ? element("small", "source", element("bdi", "", labelOf(file))) : "");

// Among more than two files, an id alone does not say which record is meant.
export const recordName = (file, id) => (labelOf("c") ? `${labelOf(file)} ${id}` : id);
export const pairName = (pair) => `${recordName(pair.source_a, pair.id_a)} · ${recordName(pair.source_b, pair.id_b)}`;

// A source without duplicates, two of whose records these groups put together.
export function sourceJoined({ records, duplicate_free = [] }, groups) {
  const own = (file) => groups.filter((_, at) => records[at].file === file);
  return duplicate_free.find((file) => new Set(own(file)).size < own(file).length);
}

const fieldRow = (row, ...cells) => element("tr", row.context ? "context" : "", fieldName("row", row), ...cells);

export function pairTable(task) {
  const rows = task.rows.map((row) => {
    const [a, b] = row.cells;
    return fieldRow(row, valueCell(row, { ...a, status: b.status }), valueCell(row, b), element("td", "", remark(b)));
  });
  return table("pair", [...task.records.map(({ file }, at) => heading("col", source(file), recordId(task, at))), element("td", "")], rows);
}

// The numbers of the candidates that are in the first record's group.
export const chosenIn = (groups) => groups.flatMap((group, at) => (at && group === groups[0] ? [at] : []));

export function rivalsTable(task, chosen) {
  const headings = task.records.map(({ file }, at) => heading("col", source(file), at ? element("kbd", "", at) : "", " ", recordId(task, at)));
  const rows = task.rows.map((row) => fieldRow(row, ...row.cells.map((cell) => valueCell(row, cell, cell.status === "missing" && !row.masked ? "" : remark(cell)))));
  for (const at of chosen) for (const cell of [headings[at], ...rows.map((row) => row.cells[at + 1])]) cell.classList.add("chosen");
  return table(task.records.length > 4 ? "rivals many" : "rivals", headings, rows);
}

// Many records read better one to a row. The marks already say most, so differences are spelt out only among a few.
const FEW_RECORDS = 6;

function listTable(fields, heads, classOf) {
  const brief = (row, cell) => (row.masked || (cell.status === "similar" && heads.length <= FEW_RECORDS) ? remark(cell) : "");
  const rows = heads.map((head, at) =>
    element("tr", `${at ? "" : "first"} ${classOf(at)}`, heading("row", ...head), ...fields.map((row) => valueCell(row, row.cells[at], brief(row, row.cells[at])))),
  );
  return table(heads.length > FEW_RECORDS ? "list long" : "list", fields.map((row) => fieldName("col", row)), rows);
}

// The first record leads, and the smaller group comes next, so that both groups are on screen.
function readingOrder(records) {
  const all = records.map((_, at) => at);
  const others = all.filter((at) => records[at].group !== records[0].group);
  return 2 * others.length < all.length ? [...new Set([0, ...others, ...all])] : all;
}

export function clusterTable(task, groups, move) {
  const order = readingOrder(task.records);
  const heads = order.map((at, place) => {
    const button = keyed(digit(place + 1), fill(gettext("Group %(name)s"), { name: groupName(groups[at]) }), () => move(at));
    return [button, recordId(task, at), source(task.records[at].file)];
  });
  const filled = task.rows.filter((row) => row.masked || row.cells.some((cell) => cell.segments.length));
  const fields = filled.map((row) => ({ ...row, cells: order.map((at) => row.cells[at]) }));
  return listTable(fields, heads, (place) => `group-${groups[order[place]]}`);
}

export function groupSizes(groups) {
  const size = (group) => groups.filter((other) => other === group).length;
  return [...new Set(groups)].sort((x, y) => x - y).map((group) => `${fill(gettext("Group %(name)s"), { name: groupName(group) })}: ${size(group)}`);
}

export function foundTable({ ids, files, keys, rows }, chosen, choose) {
  const heads = ids.map((id, at) => {
    if (!at) return [source(files[at]), element("bdi", "", id)];
    const button = keyed(digit(at), gettext("Match"), () => choose(keys[at]));
    button.ariaPressed = chosen.includes(keys[at]);
    return [source(files[at]), button, element("bdi", "", id)];
  });
  return listTable(rows, heads, () => "");
}
