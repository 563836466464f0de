# rpmbuild -tb uet-VERSION.tar.gz builds this from the tarball of `make dist`. The dependencies have Fedora's names.
Name:           libfabric-uet
Version:        0.1.0
Release:        1%{?dist}
Summary:        A libfabric provider that runs Ultra Ethernet Transport over UDP
License:        BSD-2-Clause
Source0:        uet-%{version}.tar.gz

BuildRequires:  boost-devel
BuildRequires:  clang >= 22
BuildRequires:  gcc-c++ >= 16
BuildRequires:  make
BuildRequires:  pkgconfig(CLI11)
BuildRequires:  pkgconfig(benchmark)
BuildRequires:  pkgconfig(libbpf) >= 1.0
BuildRequires:  pkgconfig(libcrypto) >= 3.0
BuildRequires:  pkgconfig(libfabric) >= 1.17
BuildRequires:  pkgconfig(libisal)
BuildRequires:  pkgconfig(libnl-route-3.0)
BuildRequires:  pkgconfig(libxdp) >= 1.2.2
BuildRequires:  pkgconfig(nlohmann_json)
BuildRequires:  robin-map-devel
BuildRequires:  /usr/bin/go-md2man
Requires:       libfabric >= 1.17

%description
With FI_PROVIDER=uet, a libfabric program on ordinary Ethernet uses every path
with one flow and sets up no connections. It needs no special NIC, switch or
privilege.

The package also has the provider's header and manual, and tools that start
MPI jobs, make keys, watch and measure traffic, and simulate a fabric.

%prep
%setup -q -n uet-%{version}

%build
%configure --enable-tools --enable-xdp --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install

%files
%license COPYING
%doc %{_docdir}/%{name}
%{_bindir}/uet-*
%dir %{_libdir}/libfabric
%{_libdir}/libfabric/libuet-fi.so
%dir %{_includedir}/rdma
%{_includedir}/rdma/fi_ext_uet.h
%{_datadir}/uet
%{_mandir}/man1/uet-*.1*
%{_mandir}/man7/fi_uet.7*
%{_mandir}/man7/uet-*.7*

%changelog
* Mon Jan 04 2027 The uet project <maintainers@uet.invalid> - 0.1.0-1
- The first package.
