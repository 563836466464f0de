ACLOCAL_AMFLAGS = -I config

AM_CPPFLAGS = -I$(srcdir)/include -I$(srcdir)/prov/uet/src -I$(srcdir)/prov/uet $(FABRIC_CFLAGS) $(NL_CFLAGS) $(TOOLS_CFLAGS)
# Joining neighbouring fields into vectors makes their loads wait for recent stores.
AM_CXXFLAGS = -std=c++23 -pthread -fno-tree-slp-vectorize -fvisibility=hidden -fvisibility-inlines-hidden \
	-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
if WERROR
AM_CXXFLAGS += -Werror
endif

UNITE = $(AM_V_GEN)printf '\043include "%s"\n'

bin_PROGRAMS =
check_PROGRAMS =
noinst_LTLIBRARIES =
noinst_PROGRAMS =
CLEANFILES = unity-*.cpp
EXTRA_DIST = autogen.sh fabtests prov/uet/bench/mpi uet.spec \
	debian/changelog debian/control debian/copyright debian/rules debian/source/format debian/source/options
dist_doc_DATA = NEWS.md README.md
examplesdir = $(docdir)/examples
dist_examples_DATA = examples/hello.c

# The rest need namespaces and take real time, so contrib/check runs them.
if TESTS_ENABLED
TESTS = uet-core-test uet-sim-test
else
check-local:
	@echo "No test has run: they need configure --enable-tests."
endif

include contrib/Makefile.include
include prov/uet/src/Makefile.include
include prov/uet/src/tss/Makefile.include
include prov/uet/src/net/Makefile.include
include prov/uet/src/fabric/Makefile.include
include prov/uet/tools/common/Makefile.include
include prov/uet/sim/Makefile.include
include prov/uet/test/Makefile.include
include prov/uet/test/fabric/Makefile.include
include prov/uet/test/install/Makefile.include
include prov/uet/test/spin/Makefile.include
include prov/uet/test/tss/Makefile.include
include prov/uet/fuzz/Makefile.include
include prov/uet/test/system/Makefile.include
include prov/uet/bench/Makefile.include
include prov/uet/tools/doctor/Makefile.include
include contrib/wireshark/Makefile.include
include prov/uet/tools/stat/Makefile.include
include prov/uet/bench/core/Makefile.include
include man/Makefile.include
