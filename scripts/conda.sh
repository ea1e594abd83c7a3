# Sourced by other scripts: tools from conda-forge that are newer than a distribution's.

tools=${VKUPSCALE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/vkupscale-tools}

# conda_env NAME PACKAGE...: installs the packages in $tools/NAME, unless they are there already.
conda_env() {
    local prefix=$tools/$1
    shift
    [[ $(cat "$prefix/.packages" 2>/dev/null) == "$*" ]] && return
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is needed to install $* from conda-forge" >&2
        return 1
    fi
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
    echo "$*" >"$prefix/.packages"
}
