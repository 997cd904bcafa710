package heap

import (
	"maps"
	"slices"
	"strings"

	"github.com/peak-profiler/peak/internal/catalog"
	"github.com/peak-profiler/peak/internal/stub"
	"github.com/peak-profiler/peak/internal/symbols"
)

// The functions of an allocator, by their arguments. Sized and aligned deletes, like
// jemalloc's own functions, have the pointer or the size first too.
const (
	news = "_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t _ZnwmSt11align_val_t _ZnamSt11align_val_t " +
		"_ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t"
	deletes = "_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t " +
		"_ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t _ZdlPvSt11align_val_tRKSt9nothrow_t _ZdaPvSt11align_val_tRKSt9nothrow_t"

	cxxMarker = "__cxa_begin_catch"
	// Allocators with these have an operator new that does not go through malloc.
	directMarkers = "mallocx tc_malloc mi_malloc scalable_malloc __sanitizer_get_allocated_size"
)

func allocatorHooks() map[stub.Hook]string {
	return map[stub.Hook]string{
		stub.HookMalloc:        "malloc valloc pvalloc mallocx",
		stub.HookCalloc:        "calloc",
		stub.HookMemalign:      "memalign aligned_alloc",
		stub.HookPosixMemalign: "posix_memalign",
		stub.HookRealloc:       "realloc rallocx",
		stub.HookFree:          "free free_sized free_aligned_sized dallocx sdallocx",
	}
}

// Hooks returns those for a file that holds an allocator or the C++ library.
func (r *Recorder) Hooks(file *symbols.File) []catalog.Hook {
	if strings.HasPrefix(file.Name, "ld-linux") { // its malloc serves only itself, at the start
		return nil
	}
	has := map[string]bool{}
	for _, s := range file.Lookup(strings.Fields("malloc free " + cxxMarker + " " + directMarkers)...) {
		has[s.Name] = true
	}
	wanted := map[stub.Hook]string{}
	if has["malloc"] && has["free"] {
		wanted = allocatorHooks()
	}
	if len(wanted) > 0 && slices.ContainsFunc(strings.Fields(directMarkers), func(marker string) bool { return has[marker] }) {
		wanted[stub.HookMalloc] += " " + news
		wanted[stub.HookFree] += " " + deletes
	} else if has[cxxMarker] || strings.HasPrefix(file.Name, "libc++") {
		wanted[stub.HookNew] = news
	}
	if len(wanted) == 0 {
		return nil
	}
	var names []string
	hookOf := map[string]stub.Hook{}
	for _, hook := range slices.Sorted(maps.Keys(wanted)) {
		for name := range strings.FieldsSeq(wanted[hook]) {
			names, hookOf[name] = append(names, name), hook
		}
	}
	var word uint64
	if r.All {
		word = 1
	}
	var hooks []catalog.Hook
	for _, s := range file.Lookup(names...) {
		if !s.IFunc {
			hooks = append(hooks, catalog.Hook{Symbol: s, Hook: hookOf[s.Name], Word: word})
		}
	}
	return hooks
}
