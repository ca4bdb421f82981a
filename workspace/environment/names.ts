// Which of the daemon's variables reach commands. These are allow-lists, because the model's key and the user's tokens
// are variables too. docs/environment.md names each one, and a test holds it to that. `*` stands for any text.

const words = (text: string): string[] => text.trim().split(/\s+/);

export const PASSED = {
  /** As they are. */
  plain: words(`
    PATH USER LOGNAME SHELL TERM TZ LANG LANGUAGE LC_*
    NODE_USE_SYSTEM_CA NODE_USE_ENV_PROXY UV_NATIVE_TLS UV_SYSTEM_CERTS DENO_TLS_CA_STORE
    RUSTUP_TOOLCHAIN GOTOOLCHAIN PYENV_VERSION RBENV_VERSION NODENV_VERSION ASDF_*_VERSION`),

  /** Each names files or folders, which the sandbox then shows. */
  paths: words(`
    NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE AWS_CA_BUNDLE
    GIT_SSL_CAINFO GIT_SSL_CAPATH npm_config_cafile YARN_HTTPS_CA_FILE_PATH DENO_CERT PIP_CERT CARGO_HTTP_CAINFO
    BUNDLE_SSL_CA_CERT HEX_CACERTS_PATH HTTPLIB2_CA_CERTS GRPC_DEFAULT_SSL_ROOTS_FILE_PATH
    RUSTUP_HOME GOROOT JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME ANDROID_HOME DOTNET_ROOT DEVELOPER_DIR
    NVM_DIR FNM_DIR VOLTA_HOME NODENV_ROOT PYENV_ROOT RBENV_ROOT ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR SDKMAN_DIR
    TERMINFO LOCALE_ARCHIVE`),

  /** Less any user and password in their URLs. */
  registries: words(`
    npm_config_registry npm_config_@*:registry npm_config_strict_ssl pnpm_config_registry COREPACK_NPM_REGISTRY
    YARN_REGISTRY YARN_NPM_REGISTRY_SERVER BUN_CONFIG_REGISTRY NVM_NODEJS_ORG_MIRROR
    PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_NO_INDEX PIP_TRUSTED_HOST
    UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_INSECURE_HOST UV_PYTHON_INSTALL_MIRROR
    CARGO_REGISTRIES_*_INDEX CARGO_REGISTRY_DEFAULT CARGO_NET_GIT_FETCH_WITH_CLI RUSTUP_DIST_SERVER
    GOPROXY GONOPROXY GOPRIVATE GOSUMDB GONOSUMDB GOINSECURE`),

  /** Only to commands that have the machine's network, like the next. */
  proxies: words(`
    HTTP_PROXY HTTPS_PROXY ALL_PROXY npm_config_proxy npm_config_https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY PIP_PROXY
    CARGO_HTTP_PROXY`),
  proxyExceptions: words('NO_PROXY npm_config_noproxy'),

  /** Only their options for the trust store and the proxy. */
  java: words('JAVA_TOOL_OPTIONS MAVEN_OPTS GRADLE_OPTS'),

  /** Only where there is no sandbox: programs write to these folders, and keep credentials in them. */
  writableHomes: words('CARGO_HOME GOPATH GOMODCACHE GRADLE_USER_HOME PNPM_HOME'),
};

/** Where a version manager looks when its variable is unset. Under a command's own HOME it would find nothing. */
export const DEFAULT_HOMES = {
  RUSTUP_HOME: '.rustup',
  VOLTA_HOME: '.volta',
  NODENV_ROOT: '.nodenv',
  PYENV_ROOT: '.pyenv',
  RBENV_ROOT: '.rbenv',
  ASDF_DATA_DIR: '.asdf',
  MISE_DATA_DIR: '.local/share/mise',
};

/** Case is ignored, since npm and the proxy variables are spelled either way. */
export const patternOf = (names: string[]): RegExp =>
  new RegExp(`^(${names.map((name) => name.replaceAll('.', '\\.').replaceAll('*', '.*')).join('|')})$`, 'i');
