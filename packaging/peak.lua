-- An Lmod module for an unpacked tar. It finds the tar from its own place in it,
-- so use it there (module use PREFIX/share/modulefiles), or set prefix in a copy.
local prefix = myFileName():match("^(.*)/share/modulefiles/")

whatis("Name: peak")
whatis("Version: " .. myModuleVersion())
whatis("Description: a profiler for HPC programs")
help("peak run -- ./app finds where a program spends its time. See man peak.")

prepend_path("PATH", pathJoin(prefix, "bin"))
prepend_path("MANPATH", pathJoin(prefix, "share/man"))
