"""Other people's tools and tables, which tell what is right. Each is fetched once, into build/reference."""
import fcntl
import os
import re
import shutil
from functools import cache

import pytest

from harness import TOP, run

CACHE = TOP / "build/reference"
DEBIAN_12, DEBIAN_13 = "bookworm", "trixie"


def cached(make):
    """The function then takes no argument, and returns the directory that it has filled once."""
    def directory():
        CACHE.mkdir(parents=True, exist_ok=True)
        done, new = CACHE / make.__name__, CACHE / "new" / make.__name__
        with open(CACHE / f"{make.__name__}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                shutil.rmtree(new, ignore_errors=True)
                new.mkdir(parents=True)
                make(new)
                new.rename(done)
        return done

    return cache(directory)


def shell(script, directory):
    return run("bash", "-euo", "pipefail", "-c", script, cwd=directory, timeout=900).stdout


@cache
def this_debian():
    """This machine's suite and its mirror. Apt is asked, since sid's os-release names the next release."""
    known = shutil.which("apt-get") and run(
        "apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)", "Origin: Debian", "Label: Debian").stdout
    if not (found := re.search(r"^([a-z]+) (\S+)$", known or "", re.M)):
        pytest.skip("the references are Debian's packages, and apt knows no mirror of Debian here")
    return found.groups()


def source_line(kind, suite=None):
    """A line of sources.list for a suite of this machine's own mirror; by default, this machine's suite."""
    own, mirror = this_debian()
    return f"{kind} [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} {suite or own} main"


def private_apt(directory, kind, suite=None):
    """The command of an apt that knows only that line, and nothing installed."""
    state = directory / "apt"
    for part in ("lists/partial", "archives/partial", "parts"):
        (state / part).mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(source_line(kind, suite) + "\n")
    apt = (f"apt-get -qq -oAPT::Sandbox::User=$(id -un) -oDebug::NoLocking=1 -oAcquire::Languages=none "
           f"-oDir::State={state} -oDir::State::status={state}/status -oDir::Cache={state} "
           f"-oDir::Etc::SourceList={state}/sources.list -oDir::Etc::SourceParts={state}/parts")
    shell(f"{apt} update", directory)
    return apt


@cached
def debian_13(directory):
    """What is wanted of Debian 13, in one visit: perf with its libraries, and the tables in its source."""
    apt = private_apt(directory, "deb", DEBIAN_13)
    shell(f"""
        {apt} install -y --download-only --no-install-recommends linux-perf
        for deb in apt/archives/*.deb; do dpkg-deb -x "$deb" root; done
        {apt} download linux-source-6.12
        dpkg-deb --fsys-tarfile linux-source-*.deb | tar -xO --wildcards './usr/src/linux-source-*.tar.xz' |
            xz -d -T0 | tar -x --strip-components=4 --wildcards '*/tools/perf/pmu-events/arch'
        mkdir -p perf/lib
        cp root/usr/bin/perf perf/lib/perf
        libraries=$(echo root/usr/lib/*-linux-gnu)
        cp -L "$libraries"/ld-*.so.* perf/lib/loader
        perf/lib/loader --library-path "$libraries" --list perf/lib/perf | grep -o ' => root/[^ ]*' |
            cut -c5- | xargs cp -L -t perf/lib
        rm -r apt root linux-source-*.deb""", directory)
    (directory / "perf/perf").write_text(
        '#!/bin/sh\nlib=${0%/*}/lib\nexec "$lib/loader" --library-path "$lib" "$lib/perf" "$@"\n')
    (directory / "perf/perf").chmod(0o755)


def perf(directory=None):
    """Debian 13's perf. Given a directory that another user can enter, it is copied there."""
    home = debian_13() / "perf"
    return (shutil.copytree(home, directory / "perf-6.12") if directory else home) / "perf"


def perf_tables():
    """That perf's tools/perf/pmu-events/arch, with x86/mapfile.csv, arm64 and powerpc."""
    return debian_13() / "arch"


@cached
def papi_7_2(directory):
    if not shutil.which("micromamba"):
        pytest.skip("PAPI 7.2 comes from conda-forge, and micromamba is not installed")
    shell("""micromamba create -q -y -p "$PWD/prefix" -c conda-forge --no-deps papi=7.2
             cp -L prefix/share/papi/papi_events.csv .
             mkdir lib && cp -L prefix/lib/libpfm.so.4 lib
             rm -r prefix""", directory)


@cached
def papi_prefix_with_pcp(directory):
    """A prefix with libpapi and its pcp component, as Fedora and RHEL have it. Any host builds Debian 12's."""
    apt = private_apt(directory, "deb-src", DEBIAN_12)
    shell(f"""
        {apt} source --tar-only papi
        tar -xf papi_*.orig.tar.*
        cd papi-*/src
        sed -i 's/units.pad/units.dimCount/' components/pcp/linux-pcp.c  # in dead code; PCP 7 has no such field
        ./configure --with-components=pcp --with-pfm-incdir=/usr/include --with-pfm-libdir=/usr/lib \
            --with-static-lib=no --with-tests= CC='gcc -std=gnu17 -fpermissive'  # for compilers newer than it
        MAKEFLAGS= make -j{os.cpu_count()} OPTFLAGS=-O0 shared
        install -D -t ../../lib libpapi.so*
        install -D -t ../../include papi.h papiStdEventDefs.h
        cd ../.. && rm -r apt papi[-_]*""", directory)
