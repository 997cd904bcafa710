// Package report holds peak's profile model, the run folder that stores it, and
// its text, CSV and JSON renderings.
//
// [Open] reads what "peak run" has left, also while it runs, as one [Profile].
// [WriteText], [WriteCSV] and [WriteJSON] render that. [Save] and [Merge] are for
// programs that make profiles of their own.
//
// A supervisor is one peak process, with the processes that it follows: as a rule
// a whole program, or one rank of a job. Each stores its Profile as one part of a
// run. Times are seconds of wall time unless a field says otherwise.
//
// The types' JSON tags are the layout of a part. Later versions may add fields, so
// name the fields in literals, and may add values to those strings that are one of
// a list.
package report
