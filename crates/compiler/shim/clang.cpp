// Runs clang's parser and IR generator, on files that the caller supplies. `src/front/clang.rs` declares it.

#include "clang/Basic/OpenCLOptions.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Sema/Sema.h"
#include "llvm-c/Core.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/VirtualFileSystem.h"

using namespace llvm;

extern "C" {
struct FerruleFile {
  const char *text; // Followed by a NUL. Null if there is no such file.
  size_t size;
  uint64_t identity;
};

struct FerruleSource {
  const char *const *arguments;
  size_t argumentCount;
  const char *const *extensions;
  size_t extensionCount;
  void *files;
  FerruleFile (*open)(void *files, const char *path, size_t size);
};

struct FerruleParsed {
  LLVMModuleRef module;
  char *log;
  bool readClock;
};
}

namespace {

vfs::Status statusOf(const Twine &path, FerruleFile file) {
  // Every other path passes for a directory, so that clang asks for each file that would matter if it appeared.
  auto type = file.text ? sys::fs::file_type::regular_file : sys::fs::file_type::directory_file;
  return vfs::Status(path, sys::fs::UniqueID(0, file.identity), {}, 0, 0, file.size, type, sys::fs::all_all);
}

struct File : vfs::File {
  vfs::Status found;
  StringRef text;
  File(const Twine &path, FerruleFile file) : found(statusOf(path, file)), text(file.text, file.size) {}
  ErrorOr<vfs::Status> status() override { return found; }
  ErrorOr<std::unique_ptr<MemoryBuffer>> getBuffer(const Twine &name, int64_t, bool, bool) override {
    return MemoryBuffer::getMemBuffer(text, name.str());
  }
  std::error_code close() override { return {}; }
};

struct FileSystem : vfs::FileSystem {
  const FerruleSource &source;
  explicit FileSystem(const FerruleSource &source) : source(source) {}
  FerruleFile open(const Twine &path) {
    std::string name = path.str();
    return source.open(source.files, name.data(), name.size());
  }
  ErrorOr<vfs::Status> status(const Twine &path) override { return statusOf(path, open(path)); }
  ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &path) override {
    FerruleFile file = open(path);
    if (!file.text)
      return std::errc::no_such_file_or_directory;
    return std::make_unique<File>(path, file);
  }
  vfs::directory_iterator dir_begin(const Twine &, std::error_code &) override { return {}; }
  std::error_code setCurrentWorkingDirectory(const Twine &) override { return {}; }
  ErrorOr<std::string> getCurrentWorkingDirectory() const override { return std::string("/"); }
};

struct Action : clang::ASTFrontendAction {
  LLVMContext &context;
  ArrayRef<const char *> extensions;
  FerruleParsed &parsed;
  clang::CodeGenerator *generator = nullptr;

  Action(LLVMContext &context, ArrayRef<const char *> extensions, FerruleParsed &parsed)
      : context(context), extensions(extensions), parsed(parsed) {}

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &clang, StringRef file) override {
    std::unique_ptr<clang::CodeGenerator> made(
        clang::CreateLLVMCodeGen(clang.getDiagnostics(), file, clang.getVirtualFileSystemPtr(),
                                 clang.getHeaderSearchOpts(), clang.getPreprocessorOpts(), clang.getCodeGenOpts(), context));
    generator = made.get();
    return made;
  }

  void ExecuteAction() override {
    clang::CompilerInstance &clang = getCompilerInstance();
    clang.createSema(getTranslationUnitKind(), nullptr);
    for (const char *name : extensions) {
      clang.getSema().getOpenCLOptions().acceptsPragma(name);
      clang.getSema().getOpenCLOptions().support(name);
    }
    ASTFrontendAction::ExecuteAction();
    parsed.readClock = clang.getPreprocessor().SawDateOrTime();
    if (!clang.getDiagnostics().hasErrorOccurred())
      parsed.module = wrap(std::unique_ptr<Module>(generator->ReleaseModule()).release());
  }
};

} // namespace

extern "C" FerruleParsed FerruleParse(LLVMContextRef context, const FerruleSource *source) {
  FerruleParsed parsed{};
  std::string log;
  raw_string_ostream stream(log);
  ArrayRef<const char *> extensions(source->extensions, source->extensionCount);

  clang::CompilerInstance clang;
  clang::DiagnosticOptions plain;
  clang::TextDiagnosticPrinter printer(stream, plain);
  clang::DiagnosticsEngine diagnostics(clang::DiagnosticIDs::create(), plain, &printer, false);
  if (clang::CompilerInvocation::CreateFromArgs(clang.getInvocation(), {source->arguments, source->argumentCount},
                                                diagnostics)) {
    // clang defines the macros of the extensions that it knows, in the versions of the language that have them.
    clang::OpenCLOptions known;
    for (const char *name : extensions)
      if (!known.isKnown(name))
        clang.getPreprocessorOpts().addMacroDef(name);
    clang.setVirtualFileSystem(makeIntrusiveRefCnt<FileSystem>(*source));
    clang.createDiagnostics(new clang::TextDiagnosticPrinter(stream, clang.getDiagnosticOpts()));
    clang.setVerboseOutputStream(std::make_unique<raw_null_ostream>());
    Action action(*unwrap(context), extensions, parsed);
    clang.ExecuteAction(action);
  }
  parsed.log = LLVMCreateMessage(log.c_str());
  return parsed;
}
