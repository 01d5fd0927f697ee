// Package serialize reads, writes and merges profile files, with bytes that
// never depend on map, pointer or input order.
//
// [Read] detects the format and returns whichever model the input holds;
// [ReadSample], [ReadInstr] and [ReadCallGraph] ask for one. [Write] takes any
// model. [MergeFiles] merges files on all cores, and a [Merger] merges streams.
// [OpenSample] and [OpenInstr] look up single functions without loading a file.
//
// Input that cannot be read gives a *[ReadError], with a position and a cause
// for errors.Is. Data that an operation cannot keep goes to the OnLoss field of
// its options. A writer refuses, with [ErrUnrepresentable], to write what would
// read back as other names or counts.
//
// For your own data, [SortedByID] iterates any map in a stable order, and
// [Fingerprint] gives a build-cache key for a profile.
package serialize
