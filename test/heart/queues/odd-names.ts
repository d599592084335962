/** Names that look like the queues' separators, hashes and keys, or that differ only where a store might not notice. */
export const ODD_NAMES = [
  ...['a', 'A', 'a ', 'a/', 'a/b', 'a/ua', 'a:', 'a;', 'a%', 'a_', '/', '-', '0', '#', 'ua', 'sa', '\u0001', '"', '\\'],
  ...['\u00e9', 'e\u0301', '\uffff', '😀', 'a\n', 'constructor', '__proto__', 'undefined'],
  ...[64, 65, 255, 256].map((length) => 'x'.repeat(length)),
]
