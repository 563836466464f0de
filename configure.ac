AC_PREREQ([2.69])
AC_INIT([uet], [0.1.0])
AC_CONFIG_SRCDIR([prov/uet/src/core/engine.hpp])
AC_CONFIG_AUX_DIR([config])
AC_CONFIG_MACRO_DIRS([config])
AM_INIT_AUTOMAKE([1.16 foreign serial-tests subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

: "${CXXFLAGS=-O2 -g}"
AC_PROG_CC
AC_PROG_CXX
AC_LANG([C++])
AM_PROG_AR
LT_INIT([disable-static pic-only])

AC_MSG_CHECKING([whether $CXX is recent enough])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
  #include <version>
  #if _GLIBCXX_RELEASE < 16 || (defined __clang__ && __clang_major__ < 22)
  #error
  #endif]])], [AC_MSG_RESULT([yes])],
  [AC_MSG_ERROR([GCC 16 is needed, or Clang 22 with GCC 16's libstdc++; CXX can name the compiler])])

dnl A message passes through some sixty small functions, and GCC's usual limits leave an eighth of the time in calls.
AC_CHECK_DECL([__clang__], [], [INLINING='--param max-inline-insns-auto=120 --param max-inline-insns-single=240 --param inline-unit-growth=200'])
AC_SUBST([INLINING])

PKG_CHECK_MODULES([FABRIC], [libfabric >= 1.17], [],
  [AC_MSG_ERROR([libfabric 1.17 or later is needed (Debian: libfabric-dev); PKG_CONFIG_PATH can name its lib/pkgconfig])])
PKG_CHECK_MODULES([NL], [libnl-route-3.0], [], [AC_MSG_ERROR([libnl is needed (Debian: libnl-route-3-dev)])])
AC_CHECK_HEADERS([boost/intrusive/list.hpp tsl/robin_map.h], [],
  [AC_MSG_ERROR([Boost and tsl-robin-map headers are needed (Debian: libboost-dev robin-map-dev)])])

PKG_CHECK_MODULES([TSS], [libcrypto >= 3.0 libisal], [],
  [AC_MSG_ERROR([OpenSSL 3 and ISA-L are needed (Debian: libssl-dev libisal-dev)])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])

AC_ARG_ENABLE([unity], [AS_HELP_STRING([--disable-unity],
  [compile file by file: quicker after an edit, but the provider runs slower])])
AM_CONDITIONAL([UNITY], [test "$enable_unity" != no])

AC_ARG_ENABLE([tests], [AS_HELP_STRING([--enable-tests], [build the tests (needs GoogleTest and nlohmann-json)])])
AS_IF([test "$enable_tests" = yes], [PKG_CHECK_MODULES([GTEST], [gmock gtest nlohmann_json])])
AM_CONDITIONAL([TESTS_ENABLED], [test "$enable_tests" = yes])

AC_ARG_ENABLE([tools], [AS_HELP_STRING([--disable-tools],
  [build only the provider, uet-mpirun and uet-keygen; --enable-tools requires the other tools, which are otherwise
   built if their libraries are found])])
AS_IF([test "$enable_tools" != no], [
  PKG_CHECK_MODULES([TOOLS], [benchmark CLI11 nlohmann_json], [have_tools=yes],
    [AC_MSG_WARN([the benchmarks need Google Benchmark, CLI11 and nlohmann-json, and will not be built])])
  PKG_CHECK_MODULES([SIM_TOOLS], [CLI11 nlohmann_json], [have_sim_tools=yes],
    [AC_MSG_WARN([the tools need CLI11 and nlohmann-json, and will not be built])])])
AS_IF([test "$enable_tools" = yes && test "$have_tools" != yes],
  [AC_MSG_ERROR([--enable-tools needs those (Debian: libbenchmark-dev libcli11-dev nlohmann-json3-dev)])])
AM_CONDITIONAL([TOOLS_ENABLED], [test "$have_tools" = yes])
AM_CONDITIONAL([SIM_TOOLS_ENABLED], [test "$have_sim_tools" = yes])

AC_CHECK_PROGS([MD2MAN], [go-md2man])
AS_IF([test -z "$MD2MAN"], [AC_MSG_WARN([the man pages need go-md2man, and will not be built])])
AM_CONDITIONAL([MAN_PAGES_ENABLED], [test -n "$MD2MAN"])

AC_ARG_ENABLE([xdp], [AS_HELP_STRING([--enable-xdp],
  [require the AF_XDP datapath, which is otherwise built if libxdp, libbpf and Clang 22 are found])])
AC_ARG_VAR([BPF_CC], [the compiler of the AF_XDP datapath's BPF program (clang-22)])
AS_IF([test "$enable_xdp" != no], [
  AC_CHECK_PROGS([BPF_CC], [clang-22 clang])
  AS_IF([$BPF_CC -std=gnu23 -target bpf -fsyntax-only -xc /dev/null 2>&AS_MESSAGE_LOG_FD], [], [BPF_CC=])
  PKG_CHECK_MODULES([XDP], [libxdp >= 1.2.2 libbpf >= 1.0], [have_xdp=${BPF_CC:+yes}], [have_xdp=])
  AS_IF([test "$have_xdp" = yes], [],
    [test "$enable_xdp" = yes], [AC_MSG_ERROR([--enable-xdp needs libxdp, libbpf and Clang 22 (Debian: libxdp-dev clang-22)])],
    [AC_MSG_WARN([the AF_XDP datapath needs libxdp, libbpf and Clang 22, and will not be built])])])
AS_IF([test "$have_xdp" != yes], [AC_DEFINE([UET_WITHOUT_XDP], [1], [The AF_XDP datapath is not built.])])
AM_CONDITIONAL([XDP_ENABLED], [test "$have_xdp" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
