package wasi

// rights is a set of operations that a descriptor allows.
type rights uint64

const (
	rightDatasync rights = 1 << iota
	rightRead
	rightSeek
	rightSetFlags
	rightSync
	rightTell
	rightWrite
	rightAdvise
	rightAllocate
	rightPathCreateDirectory
	rightPathCreateFile
	rightPathLinkSource
	rightPathLinkTarget
	rightPathOpen
	rightReaddir
	rightPathReadlink
	rightPathRenameSource
	rightPathRenameTarget
	rightPathStat
	rightPathSetSize
	rightPathSetTimes
	rightStat
	rightSetSize
	rightSetTimes
	rightPathSymlink
	rightPathRemoveDirectory
	rightPathUnlinkFile
	rightPoll
	rightShutdown
	rightAccept
)

// The rights that apply to each kind of resource.
const (
	streamRights   = rightRead | rightWrite | rightSetFlags | rightStat | rightPoll
	socketRights   = streamRights | rightShutdown
	listenerRights = rightRead | rightSetFlags | rightStat | rightPoll | rightAccept
	fileRights     = streamRights | rightDatasync | rightSync | rightSeek | rightTell | rightAdvise |
		rightAllocate | rightSetSize | rightSetTimes
	directoryRights = pathChangeRights | rightPathOpen | rightReaddir | rightPathReadlink |
		rightPathStat | rightStat | rightSetTimes | rightSetFlags | rightDatasync | rightSync
)

const (
	// pathChangeRights includes being the source of a hard link, through which a file on a
	// read-only mount could be written from another mount.
	pathChangeRights = rightPathCreateDirectory | rightPathCreateFile | rightPathLinkSource |
		rightPathLinkTarget | rightPathRenameSource | rightPathRenameTarget | rightPathSetSize |
		rightPathSetTimes | rightPathSymlink | rightPathRemoveDirectory | rightPathUnlinkFile

	// changeRights are those that a read-only mount refuses.
	changeRights = pathChangeRights | rightWrite | rightAllocate | rightSetSize | rightSetTimes
)
