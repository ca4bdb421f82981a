// What leads a command's programs to the sandbox's proxy, which listens on `port`.

const HOST = '127.0.0.1';

export function proxyVariables(port: number, unproxied: string[]): Record<string, string> {
  const url = `http://${HOST}:${port}`;
  const variables = Object.entries({ HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: unproxied.join(',') });
  return Object.fromEntries([...variables, ...variables.map(([name, value]) => [name.toLowerCase(), value])]);
}

/** Java, Yarn since version 2 and Node's own `fetch` take no notice of HTTP_PROXY. */
export function forProxyBlindTools(port: number): Record<string, string> {
  const url = `http://${HOST}:${port}`;
  const java = ['http', 'https'].map((scheme) => `-D${scheme}.proxyHost=${HOST} -D${scheme}.proxyPort=${port}`);
  return {
    // JAVA_TOOL_OPTIONS may hold the user's trust store. Maven 3.9 has to be told to heed Java's proxy.
    _JAVA_OPTIONS: [...java, '-Daether.connector.http.useSystemProperties=true'].join(' '),
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
    NODE_USE_ENV_PROXY: '1',
  };
}
