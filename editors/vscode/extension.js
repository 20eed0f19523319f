const { workspace } = require('vscode');
const { LanguageClient } = require('vscode-languageclient/node');

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
exports.activate = () => {
  const settings = workspace.getConfiguration('sidereal');
  /** @type {string[]} */
  const options = settings.get('arguments', []);
  /** @type {string[]} */
  const otherFiles = settings.get('otherFiles', []);
  const server = { command: settings.get('path', 'sidereal'), args: ['lsp', ...options] };
  client = new LanguageClient('sidereal', 'Sidereal', server, {
    documentSelector: [
      { scheme: 'file', language: 'stellar' },
      ...otherFiles.map((pattern) => ({ scheme: 'file', pattern })),
    ],
    synchronize: { fileEvents: workspace.createFileSystemWatcher('**/*.stellar') },
  });
  return client.start();
};

/** @returns {Promise<void> | undefined} */
exports.deactivate = () => client?.stop();
