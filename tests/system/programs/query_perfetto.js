// node query_perfetto.js FOLDER TRACE QUERY: prints the answer of Perfetto's trace processor to a query that gives one
// text. FOLDER holds the processor as Perfetto's web page has it: a worker script that speaks protobuf over a port.
const fs = require("fs");
const vm = require("vm");
const [folder, trace, query] = process.argv.slice(2);

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
const number = (field, n) => Buffer.from([...varint(field * 8), ...varint(n)]);
const bytes = (field, data) => Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(data.length)]), data]);

// The length-delimited fields with this number.
function* fieldsOf(message, wanted) {
  let at = 0;
  const next = () => (message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * next());
  while (at < message.length) {
    const key = next();
    const value = next();
    if (key % 8 !== 2) continue;
    if (Math.floor(key / 8) === wanted) yield message.subarray(at, at + value);
    at += value;
  }
}

const replies = [];
const port = { postMessage: (reply) => replies.push(Buffer.from(reply)) };
Object.assign(globalThis, {
  self: globalThis,
  location: { href: `file://${folder}/engine_bundle.js` },
  importScripts() {},
  XMLHttpRequest: class {
    open() {}
    send() {
      this.response = fs.readFileSync(`${folder}/trace_processor.wasm`);
    }
  },
});
const engine = fs.readFileSync(`${folder}/engine_bundle.js`, "utf8");
const realProcess = process;
delete globalThis.process; // or the script would take node for its host
vm.runInThisContext(engine);

setImmediate(() => {
  self.onmessage({ data: port });
  let sequence = 0;
  const call = (method, ...fields) =>
    port.onmessage({ data: bytes(1, Buffer.concat([number(1, sequence++), number(2, method), ...fields])) });
  const [appendTraceData, finalizeTraceData, runQuery] = [1, 2, 3];
  call(appendTraceData, bytes(101, fs.readFileSync(trace)));
  call(finalizeTraceData);
  call(runQuery, bytes(103, bytes(1, Buffer.from(query))));
  for (const reply of fieldsOf(Buffer.concat(replies), 1)) {
    for (const result of fieldsOf(reply, 203)) {
      for (const error of fieldsOf(result, 2)) throw new Error(error.toString());
      for (const batch of fieldsOf(result, 3)) {
        for (const texts of fieldsOf(batch, 5)) realProcess.stdout.write(texts.toString().replaceAll("\0", "\n"));
      }
    }
  }
});
