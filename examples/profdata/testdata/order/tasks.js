for (var i = 0, sum = 0; i < 10; i++) sum += i * i;
'a,b,c'.split(',').map(function (s) { return s.toUpperCase(); }).join('-');
JSON.stringify({a: [1, 2.5, null], b: 'text'}, null, 2);
JSON.parse('{"a": [1, 2e3, true], "b": "\\u00e9"}');
/(\w+)@(\w+)\.[a-z]{2,3}/i.exec('Someone@example.org');
'one two'.replace(/\s+/g, '_').indexOf('two');
[5, 3, 9, 1].sort(function (a, b) { return a - b; }).reverse().slice(1);
try { null.field; } catch (e) { e.stack; } finally { 0; }
new Date(86400000).toISOString(); Date.parse('2020-01-02T03:04:05Z');
Math.floor(Math.sqrt(1e5)) + Math.max(1, 2) + Math.pow(2, 0.5);
(255.5).toString(16) + (1 / 3).toFixed(4) + parseFloat('1.5e3');
var o = Object.create({x: 1}); Object.defineProperty(o, 'y', {get: function () { return 2; }}); o.y;
for (var key in {a: 1, b: 2}) Object.keys({c: key});
function Point(x) { this.x = x; } new Point(1) instanceof Point;
(function () { return arguments.length; }).bind(null, 1).apply(null, [2, 3]);
new Uint8Array(new ArrayBuffer(16)).subarray(2).set([1, 2, 3]);
new DataView(new ArrayBuffer(8)).setFloat64(0, 1.5);
encodeURIComponent('a b&c') + decodeURI('%41') + escape('\u00e9');
switch (typeof 1) { case 'string': break; default: do { 1; } while (false); }
new Proxy({}, {get: function (target, name) { return name; }}).anything;
Duktape.dec('base64', Duktape.enc('base64', 'bytes')); Duktape.enc('hex', 'bytes');
CBOR.decode(CBOR.encode({list: [1, -2, 0.5], text: 'x'}));
new TextDecoder().decode(new TextEncoder().encode('\u20ac'));
Duktape.Thread.resume(new Duktape.Thread(function (v) { Duktape.Thread.yield(v); }), 1);
var list = [1, 2, 3]; list.push(4); list.splice(1, 1); list.shift(); list.concat([5]).reduce(function (a, b) { return a + b; });
eval('var z = 1 << 4 | 3; delete z'); new Function('a', 'return a')(1);
Object.isFrozen(Object.freeze({a: 1})); Reflect.ownKeys({b: 2}); Symbol('s').toString();
' padded '.trim().substring(1, 4).charCodeAt(0) + 'ab'.repeat(3).localeCompare('b');
