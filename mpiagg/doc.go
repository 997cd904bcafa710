// Package mpiagg tells which rank of which job a process is, and merges the
// profiles of a job's ranks. It needs no MPI library.
//
// Each rank calls [Identify] and [Join] as it starts. At its end it stores its own
// profile with [report.Save], calls [Member.Merge] or [Member.MergeThrough], and then
// [Member.Leave]. The profiles are added up along a tree, and rank 0 publishes the
// sum: it stores that in the run folder, where it stands for the ranks' own parts.
// If a merge fails those parts stay, and [report.Open] adds them up.
//
// All ranks of a job must use the same version of this package.
package mpiagg
