# For scripts/package, which runs nfpm beside the tree that it has laid out.
name: peak
arch: ${ARCH}
version: ${VERSION}
section: devel
maintainer: The peak authors
license: BSD-3-Clause
description: |-
  Profiler for HPC programs
  Finds where an unmodified C, C++ or Fortran job spends its time.
contents:
  - {src: peak/bin/*, dst: /usr/bin/}
  - {src: peak/share/doc/peak, dst: /usr/share/doc/peak, type: tree}
  - {src: peak/share/doc/peak/examples/peakd.service, dst: /usr/lib/systemd/system/peakd.service}
  - {src: peak/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: peak/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: peak/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: peak/share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {src: peak/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
