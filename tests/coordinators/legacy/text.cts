export = { shout: (text: string) => `${text.toUpperCase()}!` };
